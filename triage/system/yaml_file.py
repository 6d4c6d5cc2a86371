"""Reads the user's YAML files, so that a mistake is reported with its file, line and key.

    root = load_yaml(path)
    root.require_version(1)
    fields = root.mapping(allowed=("version", "base", "sets"), required=("sets",))
    sets = {name: entry.texts() for name, entry in fields["sets"].mapping().items()}

Scalars stay text until they are asked for as something else, so `3.10`, `no` and `0755` are
never changed on the way in. msgspec, which validates our JSON, does not fit here: it knows no line
numbers, and its errors leave out the keys of a dictionary, such as the name of a flag set.
"""

import difflib
import itertools
import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

import yaml

from triage.errors import TriageError
from triage.system.size_limits import YAML_DEPTH, YAML_VALUES
from triage.system.text import read_text

_CODE_FENCE = re.compile(r"^```\w* *$", re.MULTILINE)
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


@dataclass(frozen=True)
class Entry:
    """One value in a file, with its line. A value that was left blank is `None`.

    `key` is the path to the value, such as `sets.O3[0]`.
    """

    value: "str | list[Entry] | dict[str, Entry] | None"
    file: str
    line: int
    key: str

    def error(self, problem: str, hint: str = "") -> TriageError:
        """Make an error that points at this value."""
        where = f"{self.file}:{self.line}: " + (f"{self.key}: " if self.key else "")
        return TriageError(where + problem, hint or "correct that line")

    def mapping(
        self, allowed: Collection[str] | None = None, required: Collection[str] = ()
    ) -> "dict[str, Entry]":
        """The keys and their values. A blank value is an empty mapping.

        An `allowed` key that is not required, and is left blank, counts as absent.
        """
        fields = {} if self.value is None else self.value
        if not isinstance(fields, dict):
            raise self._expected("`key: value` lines")
        for name, entry in fields.items():
            if allowed is not None and name not in allowed:
                close = difflib.get_close_matches(name, allowed, n=1)
                hint = f"did you mean {close[0]}?" if close else f"use {', '.join(allowed)}"
                raise entry.error("unknown key", hint)
        for name in required:
            if name not in fields:
                raise self.error(f"the key {name} is missing", f"add `{name}:`")
        optional = set(allowed or ()) - set(required)
        absent = {name for name in optional & fields.keys() if fields[name].value is None}
        return {name: entry for name, entry in fields.items() if name not in absent}

    def sequence(self) -> "list[Entry]":
        """The items of a list. A blank value is an empty list."""
        items = [] if self.value is None else self.value
        if not isinstance(items, list):
            raise self._expected("a list, such as [a, b]")
        return items

    def text(self) -> str:
        if not isinstance(self.value, str):
            raise self._expected("text")
        return self.value

    def texts(self) -> tuple[str, ...]:
        return tuple(item.text() for item in self.sequence())

    def integer(self) -> int:
        if not (isinstance(self.value, str) and self.value.removeprefix("-").isdecimal()):
            raise self._expected("a whole number")
        return int(self.value)

    def boolean(self) -> bool:
        if not (isinstance(self.value, str) and self.value.lower() in _BOOLEANS):
            raise self._expected("true or false")
        return _BOOLEANS[self.value.lower()]

    def require_version(self, newest: int) -> None:
        """Refuse a file in a newer format. With no such key, the version is 1."""
        entry = self.mapping().get("version")
        if entry and entry.integer() > newest:
            raise entry.error(f"this triage reads up to version {newest}", "upgrade triage")

    def _expected(self, wanted: str) -> TriageError:
        names = {list: "a list", dict: "a mapping", type(None): "nothing"}
        return self.error(f"expected {wanted}, found {names.get(type(self.value), self.value)}")


def load_yaml(path: str | Path) -> Entry:
    """Parse a file that holds one YAML document."""
    # Text that was copied from a web page brings code fences and no-break spaces. A fence leaves
    # an empty line behind, so that line numbers stay true.
    text = _CODE_FENCE.sub("", read_text(path).replace("\N{NO-BREAK SPACE}", " "))
    try:
        _check_size(text, str(path))
        node = yaml.compose(text, yaml.CSafeLoader)
    except yaml.MarkedYAMLError as error:
        if "nesting depth" in str(error.problem):  # the scanner reads ahead, to a limit of its own
            _check_limits(str(path), 0, YAML_DEPTH + 1)
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        problem = ", ".join(filter(None, [error.context, error.problem]))
        hint = "indent with spaces, and quote a value that holds any of : , # [ ] { } * @"
        raise TriageError(f"{path}:{line}: not valid YAML: {problem}", hint) from None
    except yaml.reader.ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1
        raise TriageError(f"{path}:{line}: not valid YAML: {error.reason}", "retype it") from None
    if node is None:
        return Entry(None, str(path), 1, "")
    return _EntryBuilder(str(path)).build(node, "", 0)


def _check_size(text: str, file: str) -> None:
    """Refuse a file past the limits before its tree is built, which could take minutes."""
    values = depth = 0
    for event in yaml.parse(text, yaml.CSafeLoader):
        values += isinstance(event, yaml.NodeEvent)
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        _check_limits(file, values, depth)


def _check_limits(file: str, values: int, depth: int) -> None:
    if depth > YAML_DEPTH:
        raise TriageError(f"{file} is nested more than {YAML_DEPTH} deep", "flatten it")
    if values > YAML_VALUES:
        raise TriageError(f"{file} holds more than {YAML_VALUES:,} values", "split it")


class _EntryBuilder:
    """Turns PyYAML's nodes into entries, and writes out aliases as it goes."""

    def __init__(self, file: str) -> None:
        self._file = file
        self._values_built = itertools.count(1)

    def build(self, node: yaml.Node, key: str, depth: int) -> Entry:
        # Checked again, because a few aliases can expand to billions of values.
        _check_limits(self._file, next(self._values_built), depth)
        entry = Entry(None, self._file, node.start_mark.line + 1, key)
        if isinstance(node, yaml.MappingNode):
            return replace(entry, value=self._fields(node, key, depth + 1))
        if isinstance(node, yaml.SequenceNode):
            items = [self.build(v, f"{key}[{i}]", depth + 1) for i, v in enumerate(node.value)]
            return replace(entry, value=items)
        return entry if node.tag.endswith(":null") else replace(entry, value=node.value)

    def _fields(self, node: yaml.MappingNode, key: str, depth: int) -> dict[str, Entry]:
        """Build a mapping. Its own keys override those that `<<` merges in."""
        merged: dict[str, Entry] = {}
        fields: dict[str, Entry] = {}
        for key_node, value_node in node.value:
            if key_node.tag.endswith(":merge"):
                base = self.build(value_node, key, depth)
                for source in base.value if isinstance(base.value, list) else [base]:
                    merged = {**source.mapping(), **merged}
                continue
            label = self.build(key_node, key, depth)
            name = key_node.value if label.value is None else label.text()
            entry = self.build(value_node, f"{key}.{name}" if key else name, depth)
            entry = replace(entry, line=label.line)
            if name in fields:
                raise entry.error(f"the key is also on line {fields[name].line}", "remove one")
            fields[name] = entry
        return {**merged, **fields}
