"""Tells the user's own Python files from those of frameworks and installed libraries."""

from __future__ import annotations

import re

# These are known by their inner folders, so that a build from source counts too. The last is the
# name that Python and torch.fx give to code without a file.
_FRAMEWORK = re.compile(
    r"/torch/(nn/|_|fx/|export/|utils/|autograd/|amp/|functional\.py)|/jax/(_src|experimental)/"
    r"|/iree/(turbine|compiler|runtime)/|/triage/capture/|^<(frozen|eval_with_key)"
)
_INSTALLED = re.compile(r"/(site|dist)-packages/|/lib(64)?/python3[^/]*/")


def is_framework_file(file: str) -> bool:
    return _FRAMEWORK.search(file) is not None


def is_users_file(file: str) -> bool:
    return not is_framework_file(file) and _INSTALLED.search(file) is None
