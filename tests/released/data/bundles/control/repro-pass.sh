#!/bin/sh
# Runs the failing command, and exits as it does. Set IREE_OPT to use another build.
here=$(CDPATH= cd -- "$(dirname -- "$0")" && pwd) || exit
exec "${IREE_OPT:-iree-opt}" "$here"/before-pass.mlir \
  '--pass-pipeline=builtin.module(util.func(iree-dispatch-creation-fuse-horizontal-contractions{fusion-limit=3}))' \
  -o /dev/null
