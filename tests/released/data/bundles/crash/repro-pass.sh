#!/bin/sh
# Runs the failing command, and exits as it does. Set IREE_OPT to use another build.
here=$(CDPATH= cd -- "$(dirname -- "$0")" && pwd) || exit
exec "${IREE_OPT:-iree-opt}" "$here"/before-pass.mlir \
  '--pass-pipeline=builtin.module(func.func(convert-torch-to-linalg{allow-non-finites=true}))' \
  -o /dev/null
