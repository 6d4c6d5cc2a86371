"""Starts the capture in a watched Python, and then runs the `sitecustomize` that this one hides.

Python imports this at its start, because `triage watch` puts this folder first on `PYTHONPATH`.
"""

import importlib.util
import os
import sys

_HERE = os.path.dirname(__file__)  # noqa: PTH120 - pathlib would slow the start of every Python


def _start_capture() -> None:
    file = f"{os.path.dirname(_HERE)}/__init__.py"  # noqa: PTH120
    spec = importlib.util.spec_from_file_location("_triage_capture", file)
    assert spec and spec.loader
    package = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(package)
    if os.environ.get(package.FOLDER_VARIABLE):
        package.install()


def _run_hidden_sitecustomize() -> None:
    sys.path[:] = [folder for folder in sys.path if folder != _HERE]
    own = sys.modules.pop(__name__)
    try:
        if importlib.util.find_spec(__name__):
            importlib.import_module(__name__)
    finally:
        sys.modules.setdefault(__name__, own)  # the import that runs this file expects an entry


try:
    _start_capture()
finally:
    _run_hidden_sitecustomize()
