"""Reads weights from the files that the runtime or the compiler is given, such as `.irpa`."""

import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from triage.compiler.flags import flag_name, flag_value
from triage.interpreter import CannotEvaluate
from triage.numerics.tensors import Tensor

_NAMES_PARAMETERS = re.compile(r"parameters|iree-(parameter-import|opt-import-parameters)")


class Parameters:
    """The weights in the files that these flags name. Relative paths start from `folder`."""

    def __init__(self, flags: Sequence[str], folder: Path) -> None:
        self._named = [flag_value(f) for f in flags if _NAMES_PARAMETERS.fullmatch(flag_name(f))]
        self._folder = folder

    def read(self, scope: str, key: str) -> Tensor:
        """Return the bytes of a parameter, which are mapped from its file and not copied."""
        entry = self._entries.get((scope, key))
        if entry is None:
            raise CannotEvaluate(f"the parameter {key}, which is in none of the given files")
        if entry.is_splat:
            return np.resize(np.frombuffer(entry.splat_pattern, np.uint8), entry.length)
        return np.frombuffer(entry.file_view, np.uint8)

    @cached_property
    def _entries(self) -> dict[tuple[str, str], Any]:
        try:
            from iree.runtime import ParameterIndex
        except ImportError as error:
            raise CannotEvaluate("parameters without the package iree-base-runtime") from error
        self._indices, entries = [], {}  # an entry lasts only as long as its index
        for named in self._named:
            scope, _, file = named.partition("=")
            if (self._folder / named).is_file():
                scope, file = "", named
            self._indices.append(ParameterIndex())
            self._indices[-1].load(str(self._folder / file))
            entries.update({(scope, key): entry for key, entry in self._indices[-1].items()})
        return entries
