"""Reads the `--flag-sets` file: the columns of a matrix, and the dispatch counts it expects."""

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
    """A list of flags as the file has it. `source` is its place there, for error messages.

    A `target`, from `--target`, replaces any target that the input or the base flags select.
    `compiler` names the column's build, in a sweep that has several.
    """

    words: tuple[str, ...] = ()
    source: Entry | None = None
    target: str | None = None
    compiler: str | None = None

    def resolved(self) -> tuple[str, ...]:
        """Return the flags with each `@file` expanded, and with the paths of side files resolved.

        A relative path is looked for beside the flag-set file, and then in the current folder.
        """
        if self.source is None:
            return self.words
        folder = Path(self.source.file).absolute().parent
        try:
            flags = Flags.parse(expand_flag_files(self.words, folder))
            return find_side_files(map_side_files(flags, folder, str), Path.cwd(), folder)
        except TriageError as error:
            raise self.source.error(str(error), f"give its path from {folder}") from None

    def entry_named_in(self, message: str) -> Entry | None:
        """Find the flag of this list that the compiler's error `message` complains about."""
        for entry in self.source.sequence() if self.source else []:
            name = re.escape(flag_name(entry.text()))
            if re.search(rf"(?:'|for the )--?{name}(?![\w-])", message):
                return entry
        return None


@dataclass(frozen=True)
class Expectation:
    """The dispatch count, exact or at most, that the cells of `inputs` and `sets` must have.

    `inputs` are glob patterns. `where` is the file and line of the expectation.
    """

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
        """Say what is wrong with a count, if anything. An unknown count meets no expectation."""
        if dispatches == self.dispatches:
            return None
        if dispatches is not None and dispatches < self.dispatches and not self.exact:
            return None
        wanted = str(self.dispatches) if self.exact else f"at most {self.dispatches}"
        noun = "dispatch" if self.dispatches == 1 else "dispatches"
        found = "none were counted" if dispatches is None else f"got {dispatches}"
        return f"expected {wanted} {noun}, {found}"


@dataclass(frozen=True)
class FlagSets:
    """The contents of a flag-set file. The default, for no file, is one set that adds nothing."""

    base: WrittenFlags = WrittenFlags()
    sets: dict[str, WrittenFlags] = field(default_factory=lambda: {"default": WrittenFlags()})
    expectations: tuple[Expectation, ...] = ()

    def expectations_for(self, input_name: str, flag_set: str) -> tuple[Expectation, ...]:
        """Return the expectations that cover a cell, in the file's order."""
        prefixes = {name[:end] for name in _names_of(input_name) for end in range(len(name) + 1)}
        numbers = {number for prefix in prefixes for number in self._by_prefix.get(prefix, ())}
        likely = (self.expectations[number] for number in sorted(numbers))
        return tuple(each for each in likely if each.covers(input_name, flag_set))

    @cached_property
    def _by_prefix(self) -> dict[str, list[int]]:
        """The positions of the expectations, by the text before their patterns' first wildcard.

        A file may have one for each input, and trying them all on each would take quadratic time.
        """
        numbers: dict[str, list[int]] = {}
        for number, each in enumerate(self.expectations):
            for pattern in each.inputs:
                numbers.setdefault(re.split(r"[*?\[]", pattern)[0], []).append(number)
        return numbers

    def for_targets(self, targets: Sequence[str]) -> "FlagSets":
        """Repeat each set for each target, named `TARGET/SET` or by the one that varies."""
        if not targets:
            return self
        names: dict[tuple[str, str], str] = {}
        for target, name in product(targets, self.sets):
            if not self.sets[name].source:  # the default set, when there is no file
                names[target, name] = target
            elif len(set(targets)) == 1:
                names[target, name] = name
            else:
                names[target, name] = f"{target}/{name}"
        sets = {new: replace(self.sets[old], target=target) for (target, old), new in names.items()}
        return self._repeated(sets, names)

    def for_compilers(self, compilers: Sequence[str]) -> "FlagSets":
        """Repeat each set for each of several compilers, named `COMPILER/SET`."""
        if len(compilers) < 2:
            return self
        names = {(build, name): f"{build}/{name}" for build, name in product(compilers, self.sets)}
        sets = {new: replace(self.sets[old], compiler=build) for (build, old), new in names.items()}
        return self._repeated(sets, names)

    def _repeated(
        self, sets: dict[str, WrittenFlags], names: dict[tuple[str, str], str]
    ) -> "FlagSets":
        """Give the new sets the expectations of those they came from, as `names` tells."""
        expectations = tuple(
            replace(each, sets=tuple(new for (_, old), new in names.items() if old in each.sets))
            for each in self.expectations
        )
        return FlagSets(self.base, sets, expectations)


def _names_of(input_name: str) -> list[str]:
    """List the names that a pattern may match: the stem, and the path from any folder on."""
    path = PurePath(input_name)
    return [path.stem, *("/".join(path.parts[start:]) for start in range(len(path.parts)))]


def load_flag_sets(path: str | Path) -> FlagSets:
    root = load_yaml(path)
    root.require_version(VERSION)
    fields = root.mapping(allowed=("version", "base", "sets", "expect"), required=("sets",))
    sets = {name: _read_flags(entry) for name, entry in fields["sets"].mapping().items()}
    if not sets:
        raise fields["sets"].error("there is no flag set", "add one, such as `default: []`")
    expected = fields["expect"].sequence() if "expect" in fields else []
    return FlagSets(
        _read_flags(fields["base"]) if "base" in fields else WrittenFlags(),
        sets,
        tuple(_read_expectation(entry, sets) for entry in expected),
    )


def _read_flags(entry: Entry) -> WrittenFlags:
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


def _read_expectation(entry: Entry, sets: Collection[str]) -> Expectation:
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
