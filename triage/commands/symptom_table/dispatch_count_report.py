"""What `check` and a bundle say about a dispatch count."""

import os
from collections.abc import Sequence
from dataclasses import replace

from triage.bundle.contents import BundleFile, Part
from triage.bundle.files import IR, SCRIPT
from triage.bundle.scripts import CANNOT_TEST_STATUS, command_line, script
from triage.commands.reduce.extras.extra import Reduced
from triage.commands.reduce.regression_test import regression_part
from triage.commands.symptom_table.entry import Findings
from triage.compiler.case import Case
from triage.compiler.control import Control
from triage.compiler.dispatch_changes import TracedDispatch
from triage.compiler.dispatch_list import LAST_PHASE
from triage.compiler.flags import Flags
from triage.compiler.lit.script import FILECHECK, THIS_FILE, Command, LitTest
from triage.compiler.trial import Trial
from triage.symptoms.dispatch_count import CountedTrial, TooManyDispatches, dispatches
from triage.symptoms.symptom import Verdict
from triage.system.escaping import code_block, code_span

_MAX_LINES = 10
_MAX_OPS_ON_A_LINE = 3
_PRINT_STATISTICS = (
    f"--compile-to={LAST_PHASE}",
    "--iree-scheduling-dump-statistics-format=json",
    "--iree-scheduling-dump-statistics-file=-",
)
# Reads the statistics, and exits with 1 if the count is over the limit.
_COMPARE = f"""awk -v limit=%d '
  /"dispatch-count"/ {{ count = $2 + 0; seen = 1 }}
  END {{
    if (!seen) exit {CANNOT_TEST_STATUS}
    print "dispatches: " count ", limit: " limit
    exit count > limit
  }}'"""


def findings(symptom: TooManyDispatches, trial: Trial) -> Findings:
    if not isinstance(trial, CountedTrial) or trial.count is None:  # the compile failed
        return Findings(is_reducible=False, fields={"dispatches": None}, remedy=_remedy(trial))
    fields: dict[str, object] = {"dispatches": trial.count}
    if trial.failure is None:
        said = f"{dispatches(trial.count)}, and the limit is {symptom.limit}"
        return Findings(is_reducible=False, fields=fields, lines=[("count", said)])
    fields["dispatch_list"] = [each.to_json() for each in trial.listed]
    lines = []
    if trial.good_count is not None:
        fields["good_dispatches"] = trial.good_count
        lines.append(("good side", dispatches(trial.good_count)))
    if trial.change:
        fields.update(trial.change.to_json())
        lines += [("change", text) for text in trial.change.first_sentences(_MAX_LINES)]
    else:
        lines += [("dispatch", text) for text in _listing(trial.listed)]
    added = trial.change.added if trial.change else ()
    is_reducible = symptom.judge(trial) is Verdict.SAME
    return Findings(
        is_reducible,
        fields,
        lines,
        source=list(dict.fromkeys(op for each in added for op in each.source[:1])),
        remedy=None if is_reducible else "name good flags or a compiler with fewer dispatches",
    )


def _remedy(trial: Trial) -> str | None:
    return "run `triage reduce` without --max-dispatches" if trial.failure else None


def _listing(listed: Sequence[TracedDispatch]) -> list[str]:
    lines = []
    for each in listed[:_MAX_LINES]:
        ops = [f"{op.op} ({op.place})" for op in each.source[:_MAX_OPS_ON_A_LINE]]
        if len(each.source) > _MAX_OPS_ON_A_LINE:
            ops.append("…")
        lines.append(f"{each.name}: {', '.join(ops)}" if ops else each.name)
    if len(listed) > _MAX_LINES:
        lines.append(f"and {len(listed) - _MAX_LINES} more, which the JSON lists")
    return lines


def bundle_part(symptom: TooManyDispatches, reduced: Reduced) -> Part:
    """The script that counts, the good side, and the dispatches of the reduced input."""
    result = reduced.result
    repro = replace(result.repro, name=IR)
    trial = None
    if not result.stopped:
        trial = _investigate_as_shipped(symptom, repro, reduced)
        reduced.shrinker.progress.count_compiles(trial.compiles)
    if not isinstance(trial, CountedTrial):
        trial = None
    good_count = trial.good_count if trial else None
    # The good side must meet the bundle's limit, or a fix would not be seen as one.
    stored = replace(symptom, limit=max(symptom.limit, good_count or 0))
    counting = result.pack(repro.adding(*_PRINT_STATISTICS))
    steps = [
        "That only compiles it. This prints `dispatch-count`, which should be at most "
        f"{stored.limit}:",
        code_block(command_line(counting, IR)[:6000], "sh"),
    ]
    fields, happened, summary = stored.spec(), [], []
    if symptom.good:
        control = _control(symptom, repro)
        flags = list(result.pack(control.applied_to(repro)).flags_in(""))
        fields["controls"] = [
            {"flags": flags, "compiler": control.toolchain.version, "label": control.label}
        ]
        has = "fewer dispatches" if good_count is None else dispatches(good_count)
        happened.append(f"It has {has} {code_span(control.label, 2000)}.")
        summary.append(("good side", f"{has} {control.label}"))
    else:
        warning = "no flags or compiler are known under which these ops make fewer dispatches"
        happened.append(f"The reduction kept only the count: {warning}.")
        summary.append(("warning", f"{warning}; name some with --good-flags or --good-compiler"))
    if trial and trial.change:
        sentences = trial.change.first_sentences(_MAX_LINES)
        happened += ["Compared with that:", code_block("\n".join(sentences), "text")]
        summary += [("change", text) for text in sentences]
    if trial and trial.listed:
        happened += ["Its dispatches are:", code_block("\n".join(_listing(trial.listed)), "text")]
    counts = BundleFile(
        SCRIPT,
        script(counting, IR, piped_to=_COMPARE % stored.limit),
        "A script that counts the dispatches, and fails if there are too many",
    )
    files = [counts]
    if repro.ir.path is None:  # a file would have weights in it
        good = symptom.good.applied_to(repro).toolchain if symptom.good else repro.toolchain
        is_other_build = good != repro.toolchain and good_count is not None
        test = regression_part(
            _lit_test(result.repro, stored.limit), good=good if is_other_build else None
        )
        files += test.files
        fields.update(test.fields)
    return Part(tuple(files), fields, tuple(happened), tuple(steps), summary=tuple(summary))


def _lit_test(repro: Case, limit: int) -> Case:
    """A test in which FileCheck takes any count up to the limit."""
    case = repro.adding(*_PRINT_STATISTICS)
    counts = "|".join(map(str, range(limit + 1)))
    check = f'// CHECK: "dispatch-count": {{{{({counts})}}}},\n'
    test = LitTest.of_pipeline(
        Command(case.tool, case.flags, THIS_FILE, os.devnull, case.env),
        Command(FILECHECK, Flags([THIS_FILE])),
    )
    return replace(case.with_ir(check + case.ir.text()), test=test)


def _investigate_as_shipped(symptom: TooManyDispatches, repro: Case, reduced: Reduced) -> Trial:
    """Investigate the repro with the line numbers that it has in the bundle, below a `RUN` line."""
    if repro.ir.path is None:
        repro = repro.with_ir(f"\n{repro.ir.text()}")
    return replace(symptom, to_the_end=False).investigate(repro, reduced.oracle.runner.limits)


def _control(symptom: TooManyDispatches, repro: Case) -> Control:
    assert symptom.good is not None
    if isinstance(symptom.good, Control):
        return symptom.good
    return symptom.good.control_for(repro.flags, repro.toolchain)
