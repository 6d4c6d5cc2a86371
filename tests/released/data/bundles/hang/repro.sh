#!/bin/sh
# Runs the failing command, and exits as it does. Set IREE_COMPILE to use another build.
here=$(CDPATH= cd -- "$(dirname -- "$0")" && pwd) || exit
exec "${IREE_COMPILE:-iree-compile}" "$here"/repro.mlir \
  --iree-hal-target-device=local \
  --iree-hal-local-target-device-backends=llvm-cpu \
  --iree-llvmcpu-target-cpu=x86-64-v3 \
  -o /dev/null
