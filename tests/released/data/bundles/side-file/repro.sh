#!/bin/sh
# Runs the failing command, and exits as it does. Set IREE_COMPILE to use another build.
here=$(CDPATH= cd -- "$(dirname -- "$0")" && pwd) || exit
exec "${IREE_COMPILE:-iree-compile}" "$here"/repro.mlir \
  --iree-hal-target-device=hip \
  --iree-rocm-target=gfx942 \
  --iree-preprocessing-transform-spec-filename="$here"/spec.mlir \
  -o /dev/null
