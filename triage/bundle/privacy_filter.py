"""The one way into a bundle, its zip and its issue link.

What is let through follows from where it came from:

- The user's IR loses its comments. It is withheld if it has real values that may not be posted.
- What a tool made from that IR goes wherever the IR goes.
- The data of a run is withheld on the same terms, and wherever the weights are.
- Text that quotes any of these loses each number that is not in the bundle anyway.

What is withheld goes to a folder beside the bundle. Nothing holds a folder of this machine.
"""

import base64
import itertools
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from triage.bundle import privacy
from triage.bundle.contents import Part, RealValues, ReductionResult, RunData
from triage.bundle.files import (
    GIST_FILE_BYTES,
    IR,
    PRIVATE_RESUME,
    REPORT,
    RESUME,
    SCRIPT,
    repro_name,
)
from triage.bundle.filtered_file import FilteredFile
from triage.bundle.scripts import finding_private, script, with_run_line
from triage.bundle.side_files import SideFiles, is_text, needs_encoding
from triage.compiler.case import Case, Source
from triage.ir.literals import BYTECODE_MAGIC, Element, Literal, find_literals
from triage.system.json_documents import map_strings

# A replay runs these fields of a report, which are the user's command and quote no input.
_REPLAYED = ("flags", "env", "match", "controls")


class PrivacyFilter:
    """Decides, for one result, what of it may be posted."""

    def __init__(self, result: ReductionResult) -> None:
        self._result = result
        self._repro = repro_name(result.repro.tool)
        self._in_ir = _real_values_in(result.repro.ir) if result.real is None else result.real
        run_data = [f.content for f in result.files.values() if isinstance(f.content, RunData)]
        self._heavy_side_files = [
            name for name, path in result.side_files.files.items() if holds_data(path)
        ]
        weights = self._in_ir + (RealValues.many(True) if self._heavy_side_files else RealValues())
        self.real = sum((each.real for each in run_data), weights)
        is_closed = not result.includes_data
        self.withholds_repro = is_closed and not self._in_ir.may_be_posted
        self._withholds_products = is_closed and not weights.may_be_posted
        self._withholds_run = is_closed and not self.real.may_be_posted

    def files(self) -> list[FilteredFile]:
        """All but the texts that tell of the others. A large file is read only as it is written."""
        result = self._result
        packed = result.pack(result.repro)
        cleared = [FilteredFile(self._repro, self._repro_content(), self.withholds_repro)]
        scripts = {SCRIPT: script(packed, self._repro, runs=result.runtime is not None)}
        for name, file in result.files.items():
            if isinstance(file.content, RunData):
                cleared.append(
                    FilteredFile(name, self._run_data(file.content), self._withholds_run)
                )
            elif isinstance(file.content, str) and name.endswith(".sh"):
                scripts[name] = file.content  # its paths are the bundle's own by now
            else:
                cleared.append(self._product(name, file.content))
        cleared += itertools.starmap(self._side_file, result.side_files.files.items())
        private = [each.name for each in cleared if each.is_private]
        return cleared + [
            FilteredFile(name, finding_private(text, private)) for name, text in scripts.items()
        ]

    def holders(self) -> dict[str, RealValues]:
        """The files that have real values."""
        found = {self._repro: self._in_ir}
        for name, file in self._result.files.items():
            if isinstance(file.content, RunData):
                found[name] = file.content.real
        found |= {self._side_name(name): RealValues.many(True) for name in self._heavy_side_files}
        return {name: real for name, real in found.items() if real.count}

    @cached_property
    def posted(self) -> ReductionResult:
        """The result as the issue text and the report may tell it."""
        result, failure = self._result, self._result.failure
        # Until a bundle is confirmed, its output is that of the user's own input.
        hides = self._withholds_run or not (result.confirmed or result.includes_data)

        def quoted(text: str) -> str:
            text = self.text(privacy.without_quoted_comments(text))
            return privacy.without_run_values(text) if hides and self._is_run else text

        return replace(
            result,
            failure=failure and replace(failure, message=quoted(failure.message)),
            output=quoted(result.output),
            parts=tuple(map(self._posted_part, result.parts)),
        )

    def text(self, text: str) -> str:
        """The last scan, for any text that may quote the input."""
        return privacy.without_weights(self._result.scrub(text), self._posted_ir)

    def prose(self, name: str, text: str) -> FilteredFile:
        return FilteredFile(name, self.text(text))

    def report(self, fields: Mapping[str, Any]) -> FilteredFile:
        """`fields` are those that only the folder knows."""
        told = self.posted.to_json()
        commands = map_strings(self._result.scrub, {name: told[name] for name in _REPLAYED})
        document = {**map_strings(self.text, told), **commands, **fields}
        return FilteredFile(REPORT, json.dumps(document, indent=2) + "\n")

    @property
    def _is_run(self) -> bool:
        return self._result.symptom.traits.runs_program

    @cached_property
    def _posted_ir(self) -> str:
        ir = self._result.repro.ir
        return "" if self.withholds_repro or ir.size > GIST_FILE_BYTES else ir.text()

    @cached_property
    def _posted_numbers(self) -> frozenset[Element]:
        return frozenset().union(*(each.distinct for each in find_literals(self._posted_ir)))

    def _posted_part(self, part: Part) -> Part:
        fields, hide = dict(part.fields), privacy.without_run_values
        if run := fields.get("run"):
            is_private = self._result.has_data or not run["made_up"]
            if is_private and not self._result.includes_data:  # the verdict on the input
                fields["run"] = {**map_strings(hide, run), "repro": run["repro"]}
                part = replace(part, context=tuple(map(hide, part.context)))
            if self._withholds_run:
                fields["run"] = map_strings(hide, run)
                happened, steps = (tuple(map(hide, each)) for each in (part.happened, part.steps))
                part = replace(part, happened=happened, steps=steps)
        return replace(part, fields=fields)

    def _repro_content(self) -> str | Iterable[bytes]:
        repro = self._result.repro
        return self._ir(repro) if self._repro == IR else self._result.scrub(repro.ir.text())

    def _product(self, name: str, content: str | Case) -> FilteredFile:
        """Whoever made it, IR is also searched for numbers that the repro does not have."""
        ir = content.ir if isinstance(content, Case) else Source(content)
        is_private = self._withholds_products
        if self._result.has_data and not self._result.includes_data and name.endswith(".mlir"):
            is_private = is_private or self._has_other_numbers(ir)
        if isinstance(content, Case):
            return FilteredFile(name, self._ir(content), is_private)
        return FilteredFile(name, self._result.scrub(content), is_private)

    def _has_other_numbers(self, ir: Source) -> bool:
        if ir.path and ir.size > GIST_FILE_BYTES:  # only weights keep IR in a file
            return True
        weights = (
            each for each in _weights_in(ir.text()) if not (each.is_plain or each.looks_like_scales)
        )
        return any(not each.distinct <= self._posted_numbers for each in weights)

    def _ir(self, case: Case) -> str | Iterable[bytes]:
        packed = self._result.pack(case)
        if case.ir.path is None or case.ir.size <= GIST_FILE_BYTES:
            text = privacy.without_comments(case.ir.text())
            return self._result.scrub(with_run_line(text, packed))
        return itertools.chain([with_run_line("", packed).encode()], self._lines(case.ir.path))

    def _lines(self, path: Path) -> Iterator[bytes]:
        """Of IR that the compiler printed. A line may be a gigabyte, and passes in pieces."""
        with path.open("rb") as file:
            while piece := file.readline(GIST_FILE_BYTES):
                yield (
                    os.fsencode(self._result.scrub(os.fsdecode(piece))) if b"/" in piece else piece
                )

    def _run_data(self, data: RunData) -> str | Iterable[bytes]:
        if isinstance(data.content, str):
            return self._result.scrub(data.content)
        return [data.content] if isinstance(data.content, bytes) else Source(data.content).chunks()

    def _side_name(self, name: str) -> str:
        return f"{name}.base64" if needs_encoding(self._result.side_files.files[name]) else name

    def _side_file(self, name: str, path: Path) -> FilteredFile:
        content: str | Iterable[bytes] = Source(path).chunks()
        keeps_comments = self._result.needs_side_comments
        if needs_encoding(path):
            content = base64.encodebytes(path.read_bytes()).decode() or "\n"
        elif path.suffix.lower() == ".mlir" and is_text(path) and not keeps_comments:
            content = self._result.scrub(privacy.without_comments(path.read_text("utf-8")))
        elif path.stat().st_size <= GIST_FILE_BYTES and is_text(path):
            content = self._result.scrub(path.read_text("utf-8"))
        # Not from the list: a file that only an extra's flags read joins as that extra is cleared.
        is_private = not self._result.includes_data and holds_data(path)
        return FilteredFile(self._side_name(name), content, is_private)


def may_have_data(case: Case) -> bool:
    """Whether an input may have weights: in it, or in a file that it names."""
    if case.model or case.ir.size > GIST_FILE_BYTES or case.ir.start().startswith(BYTECODE_MAGIC):
        return True
    text = case.ir.text()
    return "parameter." in text or privacy.without_weights(text) != text


def unfinished_repro(case: Case, text: str, is_private: bool) -> FilteredFile:
    """The best IR so far, for a run that is killed before it can write its bundle."""
    return FilteredFile(IR, privacy.scrub(with_run_line(text, SideFiles().pack(case))), is_private)


def resume_state(document: Mapping[str, Any], is_private: bool) -> FilteredFile:
    text = json.dumps(map_strings(privacy.scrub, document))
    return FilteredFile(PRIVATE_RESUME if is_private else RESUME, text, is_private)


def _weights_in(text: str) -> Iterator[Literal]:
    return (each for each in find_literals(text) if each.may_be_data_in_mlir)


def _real_values_in(ir: Source) -> RealValues:
    if ir.path and ir.size > GIST_FILE_BYTES:
        return RealValues.many()
    return RealValues(sum(len(each.elements) for each in _weights_in(ir.text())))


def holds_data(side_file: Path) -> bool:
    if side_file.suffix.lower() == ".mlir":
        return _real_values_in(Source(side_file)).count > 0
    return privacy.is_tensor_file(side_file.name)
