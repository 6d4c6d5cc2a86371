#!/bin/sh
# Runs the failing command, and exits as it does. Set IREE_COMPILE to use another build.
here=$(CDPATH= cd -- "$(dirname -- "$0")" && pwd) || exit
side=$(mktemp -d) || exit
trap 'rm -rf "$side"' EXIT
base64 -d <"$here"/spec.mlirbc.base64 >"$side"/spec.mlirbc || exit
"${IREE_COMPILE:-iree-compile}" "$here"/repro.mlir \
  --iree-hal-target-device=hip \
  --iree-rocm-target=gfx942 \
  --iree-preprocessing-transform-spec-filename="$side"/spec.mlirbc \
  -o /dev/null
