"""The one table of the files that a bundle can hold, besides those that its flags read."""

import re

from triage.compiler.importers import IMPORTERS

README = "README.md"
REPORT = "report.json"
RESUME = "resume.json"
PRIVATE_RESUME = "resume-private.json"
STATE_FILES = (RESUME, PRIVATE_RESUME)
# The folder with the files that may not be posted has the bundle's name, and this after it.
PRIVATE_SUFFIX = "-private"
IR = "repro.mlir"
MODEL = "repro.onnxtxt"
SCRIPT = "repro.sh"
OUTPUT = "stderr.txt"
ORIGINAL = "original.mlir"
RUN_FLAGS = "run.flags"
PYTORCH_SCRIPT = "repro.py"
REGRESSION_TEST = "regression-test.mlir"

# In the order in which the issue text lists them. `N` stands for a number.
DESCRIPTIONS = {
    IR: "The reduced input, which the command above compiles",
    SCRIPT: "A script that runs the command above, from any directory",
    OUTPUT: "The output of `repro.sh`",
    REGRESSION_TEST: "A test for IREE's tree, which fails until the bug is fixed",
    "smallest.mlir": "A smaller input that gives the same error. It was rewritten more "
    "freely, so its "
    "cause may differ",
    MODEL: "The reduced input as an ONNX model, in text syntax",
    PYTORCH_SCRIPT: "The reduced input in PyTorch, as a script that compares IREE with eager mode",
    RUN_FLAGS: "The function, inputs and expected outputs, as flags of `iree-run-module`",
    ORIGINAL: "The input before reduction, to check a fix against",
    "program.mlir": "A program that fails in the same way. Unlike a dispatch, other compiler "
    "versions can read it",
    "dispatch.mlir": "The failing dispatch by itself, which fails in the same way",
    "before-pass.mlir": "The IR before the failing pass, with a `RUN` line for a test",
    "repro-pass.sh": "Runs `iree-opt` on `before-pass.mlir`",
    "after-pass.mlir": "The invalid IR after the pass",
    "repro.ll": "The LLVM module",
    "unreduced.ll": "The LLVM module before `llvm-reduce`",
    "repro-llc.sh": "Runs `llc` on `repro.ll`",
    "repro-opt.sh": "Runs `opt` on `repro.ll`",
    "cause-diff.txt": "How the pass that made the IR wrong changes it",
    "cause-evidence.txt": "The experiments that point to that pass, each with its command",
    "other-N.mlir": "A variant of the input, made during the reduction, that fails in another way",
    "ir-dump.txt": "The IR after every pass",
    "test-script.txt": "The script that judged each candidate",
    "test-output.txt": "What that script printed for `repro.mlir`",
    README: "This text",
    REPORT: "This report as JSON, for scripts and for `triage replay`",
    RESUME: "The state from which the reduction resumes",
}

# A bundle cannot go into a folder where the user has one of these. Other files can be left out.
REQUIRED = (README, REPORT, RESUME, IR, SCRIPT, OUTPUT, "before-pass.mlir", "repro-pass.sh")

_RESERVED = {name.lower() for name in (*DESCRIPTIONS, PRIVATE_RESUME)}
_PLAIN = re.compile(r"\w[\w.+-]*")
# GitHub's limits.
ISSUE_CHARACTERS = 65_536
ATTACHMENT_BYTES = 25_000_000
GIST_FILE_BYTES = 1_000_000
GIST_FILES = 300
# Longer links are refused, and this leaves room for the redirect to the login page.
URL_CHARACTERS = 4_000


def repro_name(tool: str) -> str:
    """The name of the reduced input. A crash of the ONNX importer has a model in place of IR."""
    return IMPORTERS[tool].repro_name if tool in IMPORTERS else IR


def is_reserved(name: str) -> bool:
    """Whether a bundle may want this name for itself, also on a disk that ignores case."""
    return re.sub(r"-\d+\.", "-n.", name.lower()) in _RESERVED


def is_plain(name: str) -> bool:
    """Whether the name is safe in a shell, to which IREE hands the names of object files."""
    return _PLAIN.fullmatch(name) is not None
