#!/bin/sh
# Runs the failing command, and exits as it does. Set IREE_OPT to use another build.
here=$(CDPATH= cd -- "$(dirname -- "$0")" && pwd) || exit
exec "${IREE_OPT:-iree-opt}" "$here"/before-pass.mlir \
  '--pass-pipeline=builtin.module(iree-preprocessing-transform-interpreter{disable-expensive-checks=false transform-spec-path='"$here"/'spec.mlir})' \
  -o /dev/null
