"""Takes from a uv project only the settings that say where packages come from.

The others are about that project's own dependencies. They would pin or replace the release that
is asked for, choose another platform, or have a listing written over the project's files.
"""

import json
import sys
from pathlib import Path
from typing import Any

from triage.errors import TriageError

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

_PLACES = ("index", "index-url", "extra-index-url", "find-links", "url", "cache-dir")
_KEPT = (
    *_PLACES,
    *("no-index", "index-strategy", "exclude-newer", "exclude-newer-package", "offline"),
    *("keyring-provider", "allow-insecure-host", "native-tls", "system-certs", "no-cache"),
    *("http-proxy", "https-proxy", "no-proxy"),
)


def index_settings(start: Path) -> str:
    """The text of a `uv.toml` that holds in any folder, for the project around `start`."""
    found = [(folder, _settings_in(folder)) for folder in (start, *start.parents)]
    found = [(folder, table) for folder, table in found if table]
    # uv goes by the root of a workspace, or else by the nearest folder that has settings.
    roots = [(folder, table) for folder, table in found if "workspace" in table]
    folder, table = next(iter(roots + found), (start, {}))

    def kept(settings: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in settings.items() if key in _KEPT}

    settings = {**kept(table), "pip": kept(table.get("pip", {}))}
    return "".join(f"{key} = {_spelled(key, value, folder)}\n" for key, value in settings.items())


def _settings_in(folder: Path) -> dict[str, Any]:
    own, project = _read(folder / "uv.toml"), _read(folder / "pyproject.toml")
    table: dict[str, Any] = project.get("tool", {}).get("uv", {})
    return {**own, "workspace": {}} if own and "workspace" in table else own or table


def _read(file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(file.read_text("utf-8-sig"))
    except OSError:
        return {}
    except ValueError as error:
        hint = "correct it, or run triage in another folder"
        raise TriageError(f"cannot read uv's settings in {file}: {error}", hint) from error


def _spelled(key: str, value: Any, folder: Path) -> str:
    """Write a value as TOML, with its paths made absolute."""
    if isinstance(value, dict):
        entries = (f"{json.dumps(k)} = {_spelled(k, v, folder)}" for k, v in value.items())
        return f"{{{', '.join(entries)}}}"
    if isinstance(value, list):
        return f"[{', '.join(_spelled(key, each, folder) for each in value)}]"
    if key in _PLACES and isinstance(value, str) and ":" not in value:
        value = str(folder / value)
    return json.dumps(value, ensure_ascii=False, default=str)
