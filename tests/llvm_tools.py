"""The real `llc` and `llvm-reduce`, for the tests that need them."""

import os
import re
from pathlib import Path

import pytest

from triage.compiler.llvm.tools import find_llvm_tool
from triage.compiler.toolchain import find_toolchain

# The tests' AMDGPU failures are known to be in this release too.
_OLDEST_VERSION = 22

LLVM_BIN = Path(os.environ["LLVM_BIN"]) if os.environ.get("LLVM_BIN") else None
LLC = find_llvm_tool("llc", find_toolchain(), LLVM_BIN)

needs_llvm = pytest.mark.skipif(
    not (LLC and int(re.match(r"\d*", LLC.version)[0] or 0) >= _OLDEST_VERSION),
    reason=f"no llc of LLVM {_OLDEST_VERSION} or later is on PATH or in LLVM_BIN",
)
