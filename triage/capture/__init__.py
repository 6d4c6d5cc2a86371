"""Records IREE's compiles and runs from inside the user's own Python processes.

`triage watch` puts `startup/` on the command's `PYTHONPATH`, so every Python that the command
starts loads this package, under the name `_triage_capture`. That Python may be another than
triage's, and may lack triage. So the package uses only the standard library of Python 3.9, imports
its own modules by relative names, and imports nothing else of triage.

Nothing is patched until the script itself imports a module that is listed in `HOOKS`. A hook writes
its record before the call that it observes, because that call may end the process.
"""

from __future__ import annotations

import importlib
import sys

TYPE_CHECKING = False  # `typing` would slow the start of every Python
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

# The environment variable that names the folder for the records.
FOLDER_VARIABLE = "TRIAGE_CAPTURE"

# For each module to patch: the module of this package, and its function, that does so.
HOOKS = {
    "subprocess": ("child_compiles", "patch_subprocess"),
    "asyncio.subprocess": ("child_compiles", "patch_asyncio"),
    "iree.compiler.api.ctypes_dl": ("in_process_compiles", "patch_compiler_api"),
    "iree.runtime": ("modules", "patch_runtime"),
    "iree.compiler.ir": ("locations", "patch_printing"),
    "jaxlib.mlir.ir": ("locations", "patch_printing"),
    "torch_mlir.ir": ("locations", "patch_printing"),
    "iree.compiler.extras.fx_importer": ("locations", "patch_fx_importer"),
    "iree.turbine.dynamo.passes": ("locations", "patch_dynamo_passes"),
}


def install() -> None:
    """Patch the modules of `HOOKS` that are loaded, and each of the others when it is imported."""
    sys.meta_path.insert(0, _Finder())
    for name in HOOKS:
        if name in sys.modules:
            _patch(name, sys.modules[name])


def _patch(name: str, module: ModuleType) -> None:
    file, function = HOOKS[name]
    try:
        getattr(importlib.import_module(f".{file}", __name__), function)(module)
    except Exception as error:
        try:  # noqa: SIM105 - contextlib would slow the start of every Python
            importlib.import_module(".patching", __name__).step_aside(name, error)
        except Exception:  # a Python that is too old for this package, and so for IREE
            pass


class _Finder:
    """Finds a module of `HOOKS` as Python would, and has it patched once it has been executed."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in HOOKS:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                if hasattr(spec.loader, "exec_module"):
                    spec.loader = _Loader(spec)  # type: ignore[assignment]
                return spec
        return None


class _Loader:
    """Stands in for a module's own loader, which it puts back before the module is executed."""

    def __init__(self, spec: ModuleSpec) -> None:
        self._spec = spec
        self._loader: Any = spec.loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        self._spec.loader = module.__loader__ = self._loader
        self._loader.exec_module(module)
        _patch(self._spec.name, module)
