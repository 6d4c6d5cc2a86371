"""The flag-set file: the columns of a matrix, and what is expected of its cells."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import product
from pathlib import Path, PurePath

from triage.compiler.flags import Flags, flag_name, map_side_files
from triage.errors import TriageError
from triage.frontends.flag_files import expand_flag_files
from triage.frontends.invocation import find_side_files
from triage.system.yaml_file import Entry, load_yaml

VERSION = 1

_QUOTED_VALUE = re.compile(r"""([^=]+=)(["'])(.*)\2""", re.DOTALL)
_SEVERAL_WORDS = re.compile(r"^-[^=]*\s|\s--[a-z]")


@dataclass(frozen=True)
class WrittenFlags:
    """A list of flags. `source` is kept to say where a mistaken one was written.

    A `target` takes the place of any that the input or the base selects.
    """

    words: tuple[str, ...] = ()
    source: Entry | None = None
    target: str | None = None

    def located(self) -> tuple[str, ...]:
        """With `@file` written out. A relative path is looked for beside the file, then here."""
        if self.source is None:
            return self.words
        folder = Path(self.source.file).absolute().parent
        try:
            flags = Flags.parse(expand_flag_files(self.words, folder))
            return find_side_files(map_side_files(flags, folder, str), Path.cwd(), folder)
        except TriageError as error:
            raise self.source.error(str(error), f"give its path from {folder}") from None

    def entry_named_in(self, message: str) -> Entry | None:
        for entry in self.source.sequence() if self.source else []:
            name = re.escape(flag_name(entry.text()))
            if re.search(rf"(?:'|for the )--?{name}(?![\w-])", message):
                return entry
        return None


@dataclass(frozen=True)
class Expectation:
    """Cells of matching `inputs` and `sets` must make `dispatches` calls, or at most that many."""

    inputs: tuple[str, ...]
    sets: tuple[str, ...]
    dispatches: int
    exact: bool
    where: str

    def covers(self, input_name: str, flag_set: str) -> bool:
        return flag_set in self.sets and any(
            fnmatchcase(name, pattern) for name in _names_of(input_name) for pattern in self.inputs
        )

    def unmet_by(self, dispatches: int | None) -> str | None:
        """What is wrong with this count. One that is unknown meets no expectation."""
        if dispatches == self.dispatches:
            return None
        if dispatches is not None and dispatches < self.dispatches and not self.exact:
            return None
        wanted = f"{'' if self.exact else 'at most '}{self.dispatches}"
        found = "none were counted" if dispatches is None else f"got {dispatches}"
        return f"expected {wanted} dispatch{'' if self.dispatches == 1 else 'es'}, {found}"


@dataclass(frozen=True)
class FlagSets:
    """With no file there is one set, which adds nothing."""

    base: WrittenFlags = WrittenFlags()
    sets: dict[str, WrittenFlags] = field(default_factory=lambda: {"default": WrittenFlags()})
    expectations: tuple[Expectation, ...] = ()

    def expectations_for(self, input_name: str, flag_set: str) -> tuple[Expectation, ...]:
        """Those that cover a cell, in the file's order."""
        starts = {name[:end] for name in _names_of(input_name) for end in range(len(name) + 1)}
        numbers = {number for start in starts for number in self._by_start.get(start, ())}
        likely = (self.expectations[number] for number in sorted(numbers))
        return tuple(each for each in likely if each.covers(input_name, flag_set))

    @cached_property
    def _by_start(self) -> dict[str, list[int]]:
        """The expectations by the plain text that their patterns start with.

        A file may have one for each input, and trying them all on each would take quadratic time.
        """
        numbers: dict[str, list[int]] = {}
        for number, each in enumerate(self.expectations):
            for pattern in each.inputs:
                numbers.setdefault(re.split(r"[*?\[]", pattern)[0], []).append(number)
        return numbers

    def for_targets(self, targets: Sequence[str]) -> "FlagSets":
        """Each set for each target, called `TARGET/SET`, or by whichever of the two varies."""
        names: dict[tuple[str, str], str] = {}
        for target, name in product(targets, self.sets):
            both = name if len(set(targets)) == 1 else f"{target}/{name}"
            names[target, name] = both if self.sets[name].source else target
        sets = {new: replace(self.sets[old], target=target) for (target, old), new in names.items()}
        expectations = tuple(
            replace(each, sets=tuple(new for (_, old), new in names.items() if old in each.sets))
            for each in self.expectations
        )
        return FlagSets(self.base, sets, expectations) if targets else self


def _names_of(input_name: str) -> list[str]:
    """What a pattern may call an input: its stem, or its path from any folder on."""
    path = PurePath(input_name)
    return [path.stem, *("/".join(path.parts[start:]) for start in range(len(path.parts)))]


def load_flag_sets(path: str | Path) -> FlagSets:
    root = load_yaml(path)
    root.require_version(VERSION)
    fields = root.mapping(allowed=("version", "base", "sets", "expect"), required=("sets",))
    sets = {name: _flags(entry) for name, entry in fields["sets"].mapping().items()}
    if not sets:
        raise fields["sets"].error("there is no flag set", "add one, such as `default: []`")
    expected = fields["expect"].sequence() if "expect" in fields else []
    return FlagSets(
        _flags(fields["base"]) if "base" in fields else WrittenFlags(),
        sets,
        tuple(_expectation(entry, sets) for entry in expected),
    )


def _flags(entry: Entry) -> WrittenFlags:
    words: list[str] = []
    for item in entry.sequence():
        # A flag copied from a shell command brings quotes that only a shell would remove.
        quoted = _QUOTED_VALUE.fullmatch(item.text())
        word = quoted[1] + quoted[3] if quoted else item.text()
        if not quoted and _SEVERAL_WORDS.search(word):
            raise item.error(f"{word} is several words", "write each as its own --flag=value item")
        follows_bare_flag = words and words[-1].startswith("-") and "=" not in words[-1]
        if not word.startswith(("-", "@")) and not follows_bare_flag:
            raise item.error(
                f"{word!r} is not a flag",
                "start it with --, or quote the flag before it if that holds a comma",
            )
        words.append(word)
    return WrittenFlags(Flags.parse(words), entry)


def _expectation(entry: Entry, sets: Collection[str]) -> Expectation:
    fields = entry.mapping(
        allowed=("inputs", "sets", "dispatches", "max_dispatches"), required=("inputs",)
    )
    if ("dispatches" in fields) == ("max_dispatches" in fields):
        raise entry.error("expected one count", "give either dispatches or max_dispatches")
    count = fields.get("dispatches") or fields["max_dispatches"]
    if count.integer() < 0:
        raise count.error("a count cannot be negative")
    return Expectation(
        tuple(pattern.text() for pattern in _one_or_more(fields["inputs"])),
        _matching_sets(fields["sets"], sets) if "sets" in fields else tuple(sets),
        count.integer(),
        "dispatches" in fields,
        f"{entry.file}:{entry.line}",
    )


def _matching_sets(entry: Entry, sets: Collection[str]) -> tuple[str, ...]:
    names: list[str] = []
    for item in _one_or_more(entry):
        matching = [name for name in sets if name == item.text() or fnmatchcase(name, item.text())]
        if not matching:
            raise item.error(f"no flag set is called {item.text()}", f"use {', '.join(sets)}")
        names += matching
    return tuple(names)


def _one_or_more(entry: Entry) -> list[Entry]:
    return entry.value if isinstance(entry.value, list) and entry.value else [entry]
