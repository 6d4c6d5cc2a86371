"""Decides what of a reduction may be posted. All of a bundle and its issue link pass through here.

"Real values" are numbers from the user's own weights or inputs. The filter treats content by where
it came from:

- The user's IR loses its comments. It is withheld if it has real values that may not be posted.
- Files that a tool derived from that IR are withheld whenever the IR or its weights are.
- The inputs and outputs of a run are withheld on the same terms, and also whenever the weights are,
  because outputs reveal the weights that computed them.
- Text that may quote any of these loses each number that is not in the bundle anyway.

Withheld files go to a private folder beside the bundle. No file keeps a path of this machine.
"""

import base64
import itertools
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache, cached_property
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
from triage.bundle.scripts import script, with_private_lookup, with_run_line
from triage.bundle.side_files import SideFiles, is_text, needs_encoding
from triage.compiler.case import Case, Source
from triage.ir.literals import BYTECODE_MAGIC, Element, Literal, find_literals
from triage.system.json_documents import map_strings

# These fields of a report make up the command that `replay` runs. They quote no input, and taking
# numbers out of them would change the command.
_COMMAND_FIELDS = ("flags", "env", "match", "controls")


class PrivacyFilter:
    """Turns one result into files that are each marked as public or private.

    The decisions depend on the repro and the files of the result that the filter is built from.
    `redacted` and `report` take a result again, because it gains its confirmation and its totals
    after the files are written.
    """

    def __init__(self, result: ReductionResult) -> None:
        self._result = result
        self._repro_name = repro_name(result.repro.tool)
        self._holds_data = cache(holds_data)  # it may parse the whole file
        self._real_in_repro = (
            _real_values_in(result.repro.ir) if result.real is None else result.real
        )
        # Files that the repro's own flags read. Those that an extra's flags read join later.
        self._side_files_with_data = self._find_side_files_with_data()
        weights = self._real_in_weights()
        self.real_values = weights + self._real_in_run_data()
        self._withholds_repro = self._withholds(self._real_in_repro)
        self._withholds_derived_files = self._withholds(weights)
        self._withholds_run_data = self._withholds(self.real_values)

    def files(self) -> list[FilteredFile]:
        """Every file but the README, the report and the output. Large ones are read lazily."""
        result = self._result
        packed = result.pack(result.repro)
        files = [FilteredFile(self._repro_name, self._repro_content(), self._withholds_repro)]
        scripts = {SCRIPT: script(packed, self._repro_name, runs=result.runtime is not None)}
        for name, file in result.files.items():
            if isinstance(file.content, RunData):
                content = self._run_data_content(file.content)
                files.append(FilteredFile(name, content, self._withholds_run_data))
            elif isinstance(file.content, str) and name.endswith(".sh"):
                scripts[name] = file.content  # its paths are the bundle's own by now
            else:
                files.append(self._derived_file(name, file.content))
        # Side files come last, because packing a derived case above can add more of them.
        files += [self._side_file(name, path) for name, path in result.side_files.files.items()]
        private = [file.name for file in files if file.is_private]
        for name, text in scripts.items():
            files.append(FilteredFile(name, with_private_lookup(text, private)))
        return files

    def real_values_by_file(self) -> dict[str, RealValues]:
        """The files that have real values, whether they are withheld or not."""
        found = {self._repro_name: self._real_in_repro}
        for name, file in self._result.files.items():
            if isinstance(file.content, RunData):
                found[name] = file.content.real
        for name in self._side_files_with_data:
            is_encoded = needs_encoding(self._result.side_files.files[name])
            found[f"{name}.base64" if is_encoded else name] = RealValues.many(are_needed=True)
        return {name: real for name, real in found.items() if real.count}

    def redacted(self, result: ReductionResult) -> ReductionResult:
        """The result without the private values that its messages and its parts quote."""
        # Asked again, so that side files which joined with the extras count too.
        hides_run = self._withholds(self._real_in_weights() + self._real_in_run_data())
        # Until a bundle is confirmed, its output is that of the user's own input.
        quotes_own_input = not result.confirmed and not result.includes_data
        hides_values = result.symptom.traits.runs_program and (hides_run or quotes_own_input)

        def redact(text: str) -> str:
            text = self.scan(privacy.without_quoted_comments(text))
            return privacy.without_run_values(text) if hides_values else text

        failure = result.failure
        return replace(
            result,
            failure=failure and replace(failure, message=redact(failure.message)),
            output=redact(result.output),
            parts=tuple(self._redacted_part(part, hides_run) for part in result.parts),
        )

    def scan(self, text: str) -> str:
        """The last step for any text: remove local paths, and constants that the repro lacks."""
        return privacy.without_weights(self._result.scrub(text), self._public_ir)

    def text_file(self, name: str, text: str) -> FilteredFile:
        return FilteredFile(name, self.scan(text))

    def report(self, result: ReductionResult, fields: Mapping[str, Any]) -> FilteredFile:
        """`report.json` for the result, with the `fields` that only the folder knows."""
        document = self.redacted(result).to_json()
        command = map_strings(result.scrub, {name: document[name] for name in _COMMAND_FIELDS})
        document = {**map_strings(self.scan, document), **command, **fields}
        return FilteredFile(REPORT, json.dumps(document, indent=2) + "\n")

    def _withholds(self, real: RealValues) -> bool:
        return not self._result.includes_data and not real.may_be_posted

    def _find_side_files_with_data(self) -> list[str]:
        files = self._result.side_files.files
        return [name for name, path in files.items() if self._holds_data(path)]

    def _real_in_weights(self) -> RealValues:
        if self._find_side_files_with_data():
            return self._real_in_repro + RealValues.many(are_needed=True)
        return self._real_in_repro

    def _real_in_run_data(self) -> RealValues:
        contents = (file.content for file in self._result.files.values())
        return sum((each.real for each in contents if isinstance(each, RunData)), RealValues())

    @cached_property
    def _public_ir(self) -> str:
        """The text of the repro if readers get to see it. Other files may repeat its numbers."""
        ir = self._result.repro.ir
        return "" if self._withholds_repro or ir.size > GIST_FILE_BYTES else ir.text()

    @cached_property
    def _public_numbers(self) -> frozenset[Element]:
        return frozenset().union(*(each.distinct for each in find_literals(self._public_ir)))

    def _redacted_part(self, part: Part, hides_run: bool) -> Part:
        """Hide values in a part about a run, which covers both the original input and the repro."""
        run, hide = part.fields.get("run"), privacy.without_run_values
        if not run:
            return part
        original_is_private = self._result.has_data or not run["made_up"]
        if original_is_private and not self._result.includes_data:
            fields = {**part.fields, "run": {**map_strings(hide, run), "repro": run["repro"]}}
            part = replace(part, fields=fields, context=tuple(map(hide, part.context)))
        if hides_run:
            part = replace(
                part,
                fields={**part.fields, "run": map_strings(hide, run)},
                happened=tuple(map(hide, part.happened)),
                steps=tuple(map(hide, part.steps)),
            )
        return part

    def _repro_content(self) -> str | Iterable[bytes]:
        repro = self._result.repro
        if self._repro_name == IR:
            return self._ir_content(repro)
        return self._result.scrub(repro.ir.text())

    def _derived_file(self, name: str, content: str | Case) -> FilteredFile:
        """A file that an extra made. IR is withheld too if it has weights that the repro lacks."""
        ir = content.ir if isinstance(content, Case) else Source(content)
        is_private = self._withholds_derived_files
        if self._result.has_data and not self._result.includes_data and name.endswith(".mlir"):
            is_private = is_private or self._has_other_numbers(ir)
        if isinstance(content, Case):
            return FilteredFile(name, self._ir_content(content), is_private)
        return FilteredFile(name, self._result.scrub(content), is_private)

    def _has_other_numbers(self, ir: Source) -> bool:
        if ir.path and ir.size > GIST_FILE_BYTES:  # only weights make IR this large
            return True
        weights = (each for each in find_literals(ir.text()) if each.may_be_weights)
        return any(not each.distinct <= self._public_numbers for each in weights)

    def _ir_content(self, case: Case) -> str | Iterable[bytes]:
        """The IR of a case under its `RUN` line, without comments or local paths."""
        packed = self._result.pack(case)
        if case.ir.path is None or case.ir.size <= GIST_FILE_BYTES:
            # The RUN lines come first, as they say which comments are directives.
            text = privacy.without_comments(with_run_line(case.ir.text(), packed))
            return self._result.scrub(text)
        run_line = with_run_line("", packed).encode()
        return itertools.chain([run_line], self._scrubbed_pieces(case.ir.path))

    def _scrubbed_pieces(self, path: Path) -> Iterator[bytes]:
        """Stream large IR, one line of which may be a gigabyte.

        The compiler printed this IR, so it has no comments to remove.
        """
        with path.open("rb") as file:
            while piece := file.readline(GIST_FILE_BYTES):
                if b"/" in piece:
                    piece = os.fsencode(self._result.scrub(os.fsdecode(piece)))
                yield piece

    def _run_data_content(self, data: RunData) -> str | Iterable[bytes]:
        if isinstance(data.content, str):
            return self._result.scrub(data.content)
        return [data.content] if isinstance(data.content, bytes) else Source(data.content).chunks()

    def _side_file(self, name: str, path: Path) -> FilteredFile:
        """A file that a flag names: scrubbed if it is text, in base64 if it is a small binary."""
        is_private = not self._result.includes_data and self._holds_data(path)
        if needs_encoding(path):
            encoded = base64.encodebytes(path.read_bytes()).decode() or "\n"
            return FilteredFile(f"{name}.base64", encoded, is_private)
        drops_comments = path.suffix.lower() == ".mlir" and not self._result.needs_side_comments
        if (drops_comments or path.stat().st_size <= GIST_FILE_BYTES) and is_text(path):
            text = path.read_text("utf-8")
            if drops_comments:
                text = privacy.without_comments(text)
            return FilteredFile(name, self._result.scrub(text), is_private)
        return FilteredFile(name, Source(path).chunks(), is_private)


def may_have_data(case: Case) -> bool:
    """Whether an input may have weights, either in its own text or in a file that it names."""
    if case.model or case.ir.size > GIST_FILE_BYTES or case.ir.start().startswith(BYTECODE_MAGIC):
        return True
    text = case.ir.text()
    return "parameter." in text or privacy.without_weights(text) != text


def unfinished_repro(case: Case, text: str, is_private: bool) -> FilteredFile:
    """The best IR so far as a file, in case the run is killed before it writes its bundle."""
    return FilteredFile(IR, privacy.scrub(with_run_line(text, SideFiles().pack(case))), is_private)


def resume_state(document: Mapping[str, Any], is_private: bool) -> FilteredFile:
    """The state from which a reduction resumes, as a file without local paths."""
    text = json.dumps(map_strings(privacy.scrub, document))
    return FilteredFile(PRIVATE_RESUME if is_private else RESUME, text, is_private)


def _weights_in(text: str) -> Iterator[Literal]:
    return (each for each in find_literals(text) if each.may_be_data_in_mlir)


def _real_values_in(ir: Source) -> RealValues:
    if ir.path and ir.size > GIST_FILE_BYTES:
        return RealValues.many()
    return RealValues(sum(len(each.elements) for each in _weights_in(ir.text())))


def holds_data(side_file: Path) -> bool:
    """Whether a file that a flag names holds weights or other tensors."""
    if side_file.suffix.lower() == ".mlir":
        return _real_values_in(Source(side_file)).count > 0
    return privacy.is_tensor_file(side_file.name)
