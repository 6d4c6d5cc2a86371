"""Name, reduce and bundle IREE's compile failures and wrong results."""

__version__ = "0.2.0"
__all__ = [
    "Failure",
    "Kind",
    "NothingToDo",
    "Reduction",
    "TriageError",
    "check",
    "classify",
    "reduce",
]

# Type checkers take this name as true. Importing it from `typing` would slow `triage --help`.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from triage.api import check, reduce
    from triage.classifiers import Failure, Kind, classify
    from triage.commands.reduce import Reduction
    from triage.errors import NothingToDo, TriageError


def __getattr__(name: str) -> object:
    """Imports a public name when it is first used."""
    import importlib

    if name in __all__:
        for module in ("errors", "classifiers", "api"):  # the quickest to import first
            if found := getattr(importlib.import_module(f"triage.{module}"), name, None):
                return found
    raise AttributeError(f"module 'triage' has no attribute {name!r}")
