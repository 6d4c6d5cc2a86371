"""The version of the JSON that triage prints and stores, and a helper to rewrite its strings."""

from collections.abc import Callable
from typing import Any

# The `schema` field of every JSON document. Fields are only ever added under one number.
JSON_SCHEMA = 1


def map_strings(change: Callable[[str], str], document: Any) -> Any:
    """A copy of a JSON document in which each string value has been through `change`."""
    if isinstance(document, dict):
        return {key: map_strings(change, each) for key, each in document.items()}
    if isinstance(document, list | tuple):
        return [map_strings(change, each) for each in document]
    return change(document) if isinstance(document, str) else document
