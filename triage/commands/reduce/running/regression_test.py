"""The regression test of a fault that shows when the program runs.

It pipes the module into `iree-run-module`, as the tests of IREE's tools do. A test with
`check.expect_*` ops would pass on the released runtime whatever it computed, as that skips them.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from triage.bundle.contents import Part, RealValues, RunData
from triage.bundle.files import REGRESSION_TEST, RUN_FLAGS
from triage.bundle.privacy import without_comments
from triage.bundle.scripts import RUNTIME, with_run_line
from triage.bundle.side_files import HERE
from triage.classifiers.failure import RUN_KINDS
from triage.commands.reduce.extras.extra import Reduced
from triage.commands.reduce.regression_test import regression_part
from triage.compiler.case import Case
from triage.compiler.flags import Flags, flag_name
from triage.compiler.lit.script import FILECHECK, THIS_FILE, Command, LitTest
from triage.compiler.lit.trial import LitTrial, run_test
from triage.numerics.tensors import is_inexact
from triage.references.build import Build
from triage.symptoms.running.report import RunReport
from triage.system.scratch import scratch_dir

Files = Mapping[str, str | bytes | Path]

# A `RUN` line is one argument of a shell, and Linux refuses one of more than 128 KiB.
_MAX_INLINE_CHARACTERS = 100_000
# Larger IR has weights in it, which no test may have.
_MAX_IR_BYTES = 64 << 20
_NO_NAN = "// CHECK: result[0]\n// CHECK-NOT: {{[Nn][Aa][Nn]}}\n"
_PRINT_ALL = f"--output_max_element_count={2**31 - 1}"


def with_regression_test(
    part: Part, reduced: Reduced, files: Files, report: RunReport, control: Build | None, tries: int
) -> Part:
    """The run's part with the first form of the test that fails within so many `tries`."""
    repro, tested = reduced.result.repro, report.tested
    good = control if control and control.toolchain != tested.toolchain else None
    with scratch_dir() as folder:
        for name, content in files.items():
            if isinstance(content, Path):
                (folder / name).symlink_to(content)
            else:
                (folder / name).write_bytes(
                    content.encode() if isinstance(content, str) else content
                )

        def run(case: Case, build: Build) -> LitTrial:
            reduced.oracle.runner.count_compiles(1)
            case = replace(case, toolchain=build.toolchain)
            return run_test(case, reduced.result.limits, programs={RUNTIME: build.runtime})

        for checks, flags in _forms(files, report) if repro.ir.size <= _MAX_IR_BYTES else ():
            text = checks + without_comments(repro.ir.text())
            local = Flags(flag.replace(HERE, f"{folder}/") for flag in flags)
            case = replace(repro.with_ir(text), test=_test(repro.flags, repro, local, checks))
            if not any(_shows_fault(run(case, tested), checks) for _ in range(tries)):
                continue
            on_good = run(case, good) if good else None
            packed = reduced.result.pack(repro)
            packed = replace(
                packed, test=_test(Flags(packed.flags), repro, flags, checks, packed.env)
            )
            # Its values are those of `run.flags`, and are counted there.
            added = regression_part(
                RunData(with_run_line(text, packed), RealValues()),
                good=good.toolchain if good else None,
                passes=on_good is not None and not on_good.failure and not on_good.doubt,
            )
            fields = {**part.fields, **added.fields}
            return replace(part, files=part.files + added.files, fields=fields)
    missing = f"There is no `{REGRESSION_TEST}`: no test was seen to fail on this build."
    return replace(part, context=(*part.context, missing))


def _forms(files: Files, report: RunReport) -> Iterator[tuple[str, Flags]]:
    """Yield the directives and the runtime's flags of each form, with `HERE` before each file."""
    text = str(files[RUN_FLAGS])
    if len(text) > _MAX_INLINE_CHARACTERS:
        yield "", Flags([f"--flagfile={HERE}{RUN_FLAGS}"])
        return
    named = re.compile(rf"(?<=[=@])(?=(?:{'|'.join(map(re.escape, files))})$)")
    flags = Flags(named.sub(HERE, line) for line in text.splitlines())
    yield "", flags
    # Older runtimes take NaN for any expected number, so only the printed result shows it.
    inexact = [each for each in report.expected if each is not None and is_inexact(each.dtype)]
    if inexact and all((each == each).all() for each in inexact):
        printing = (flag for flag in flags if not flag_name(flag).startswith("expected_"))
        yield _NO_NAN, Flags((*printing, _PRINT_ALL))


def _test(
    compiler_flags: Flags,
    repro: Case,
    run_flags: Flags,
    checks: str,
    env: Mapping[str, str] | None = None,
) -> LitTest:
    settings = repro.env if env is None else tuple(env.items())
    commands = [
        Command(repro.tool, compiler_flags, THIS_FILE, env=settings),
        Command(RUNTIME, Flags(["--module=-", *run_flags])),
    ]
    return LitTest.of_pipeline(
        *commands, *([Command(FILECHECK, Flags([THIS_FILE]))] if checks else [])
    )


def _shows_fault(trial: LitTrial, checks: str) -> bool:
    if trial.failure is None:
        return False
    return "CHECK-NOT" in trial.failure.signature if checks else trial.failure.kind in RUN_KINDS
