#!/bin/sh
# Runs the failing command, and exits as it does. Set IREE_OPT to use another build.
here=$(CDPATH= cd -- "$(dirname -- "$0")" && pwd) || exit
side=$(mktemp -d) || exit
trap 'rm -rf "$side"' EXIT
base64 -d <"$here"/spec.mlirbc.base64 >"$side"/spec.mlirbc || exit
"${IREE_OPT:-iree-opt}" "$here"/before-pass.mlir \
  '--pass-pipeline=builtin.module(iree-preprocessing-transform-interpreter{disable-expensive-checks=false transform-spec-path='"$side"/'spec.mlirbc})' \
  -o /dev/null
