"""Turns the dumps of a compile into the list of the passes that ran, and back into a pipeline.

Some passes only run a pipeline that they choose, as `iree-hal-translate-all-executables` does.
Those are left out, and the passes inside them are listed, so that the list can be cut anywhere.
Any other pass that runs passes, such as `inline`, counts as one.
"""

import itertools
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from triage.commands.explain.ir_text import EXECUTABLE, MODULE, path_to, text_of_op
from triage.compiler.pass_dumps import PassDump

_ONLY_RUNS_PASSES = re.compile(
    r"adaptor|fixed-point-iterator|lower-executable-target|auto-input-conversion"
    r"|iree-hal-(?:translate|configure)-\w*-?executable|lower-to-backend-contract"
)
# `iree-opt` cannot read these back: a pointer, and an option that has no value.
_UNREADABLE_OPTION = re.compile(r"(?:target-registry=[^ }]*|(?<=[{ ])[\w-]+=(?=[ }])) ?")
# The fixed-point iterator keeps its count in the IR, and refuses IR that has one.
_ITERATION = re.compile(r"iree\.fixedpoint\.(?:iteration = \d+ : index|modified)(?:, )?")
_ONLY_CHECKS = re.compile("verify|check|validate")


@dataclass(frozen=True)
class PassRun:
    """One run of a pass on one op, with the whole module from `before` and `after` it.

    `path` names the ops from below the top level down to that op, whose symbol is `symbol`.
    `options` is empty in releases before 3.12, which do not print them. `executable` is the symbol
    of the executable that was being translated. A pass that did not finish has no `after`.
    """

    cls: str
    name: str
    options: str
    path: tuple[str, ...]
    symbol: str | None
    executable: str | None
    before: str
    after: str | None

    @property
    def changes_ir(self) -> bool:
        return self.after != self.before

    @property
    def pipeline(self) -> str:
        """The pass as `--pass-pipeline` wants it, inside the names of the ops around its own."""
        text = f"{self.name}{_UNREADABLE_OPTION.sub('', self.options)}".removesuffix("{}")
        for name in reversed(self.path):
            text = f"{name}({text})"
        return text

    def own_op(self, ir: str) -> str | None:
        """The text of the op that the pass runs on, from any version of the module."""
        if not self.path:
            return ir.partition("{-#")[0].strip()
        return text_of_op(ir, self.path[-1], self.symbol)


def only_checks(pass_name: str) -> bool:
    """Whether the pass reports a mistake of earlier passes, and changes nothing."""
    return _ONLY_CHECKS.search(pass_name) is not None


def pass_runs(dumps: Sequence[PassDump], *, nests_modules: bool = False) -> list[PassRun]:
    """Read dumps from before every pass, and from after every pass that changed the IR.

    A header does not tell the top-level module from the one in an executable. The inner one is
    meant while an executable is being translated, or throughout if the pipeline `nests_modules`.
    """
    runs: list[PassRun] = []
    executable = None
    for dump in dumps:
        name, ir = dump.name or dump.cls, _ITERATION.sub("", dump.ir).replace(", }", "}")
        if _ONLY_RUNS_PASSES.search(name):
            if dump.anchor == EXECUTABLE:
                executable = dump.symbol if dump.is_before else None
        elif dump.is_before:
            is_top = dump.anchor == MODULE and not (executable or nests_modules)
            path = () if is_top else path_to(ir, dump.anchor, dump.symbol)
            runs.append(
                PassRun(dump.cls, name, dump.options, path, dump.symbol, executable, ir, ir)
            )
        elif own := [at for at, run in enumerate(runs) if run.cls == dump.cls]:
            # This also drops the passes that ran inside it.
            runs[own[-1] :] = [replace(runs[own[-1]], after=None if dump.failed else ir)]
    return runs


def pipeline_of(runs: Iterable[PassRun]) -> str:
    """A pipeline that repeats these runs.

    The compiler takes one function through several passes, and then the next through the same
    ones. A pipeline applies to every function, so such a repeat is written once.
    """
    groups: list[list[str]] = []
    for _, group in itertools.groupby(runs, lambda run: (run.path, run.symbol)):
        passes = [run.pipeline for run in group]
        if not groups or passes != groups[-1]:
            groups.append(passes)
    return f"{MODULE}({','.join(itertools.chain.from_iterable(groups))})"
