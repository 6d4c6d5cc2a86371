"""Writes a matrix to files, for people and for CI: Markdown, JUnit XML and HTML."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from triage.commands.matrix.reports import grid, junit, markdown
from triage.commands.matrix.reports.report import Report
from triage.errors import TriageError
from triage.system.storage import write_whole

_FORMATS = {"markdown": markdown.render, "junit": junit.render, "html": grid.render}


def check_destinations(destinations: Mapping[str, Path], read: Iterable[Path]) -> None:
    """Refuse a report path that cannot be written, or that names a file which the sweep reads."""
    taken = {path.resolve(): "is one of the files that this command reads" for path in read}
    for name, path in destinations.items():
        real = path.resolve()
        above = next(folder for folder in real.parents if folder.exists())
        problem = taken.get(real)
        if real.is_dir():
            problem = "is a folder"
        elif not _is_stream(path) and not (above.is_dir() and os.access(above, os.W_OK)):
            problem = "cannot be written"
        if problem:
            raise TriageError(f"--{name} {path} {problem}", "give the path of another file")
        taken[real] = f"is also given to --{name}"


def write_reports(report: Report, destinations: Mapping[str, Path]) -> None:
    for name, path in destinations.items():
        text = _FORMATS[name](report)
        if _is_stream(path):
            path.write_text(text, "utf-8")
        else:
            path.resolve().parent.mkdir(parents=True, exist_ok=True)
            write_whole(path.resolve(), text)


def _is_stream(path: Path) -> bool:
    """Tell whether the path is `/dev/stdout` or a pipe, which must not be replaced."""
    return path.exists() and not path.is_file()
