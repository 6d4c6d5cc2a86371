"""Repeats one run of a pass with `iree-opt`, finding its options where the build does not say.

Releases before 3.12 print no options in a dump's header. `--help` lists those that a pass takes,
so switches and choices are tried until `iree-opt` makes the very IR that the compile made.
"""

import itertools
import re
from collections.abc import Iterator
from dataclasses import replace

from triage.commands.explain.continuation import passes_case, run_passes
from triage.commands.explain.history import Stage
from triage.commands.explain.pass_runs import PassRun
from triage.commands.explain.subject import Subject
from triage.compiler.toolchain import Toolchain, query
from triage.symptoms.symptom import Verdict

# A try takes about a fifth of a compile. This many cover every pair of five switches.
_MAX_TRIES = 24
_OPTION = re.compile(r" {8}--([\w-]*\w)(=?)")
_CHOICE = re.compile(r" {4}=([\w-]*\w)")


def with_true_options(subject: Subject, stage: Stage, run: PassRun) -> PassRun:
    """The run with options under which `iree-opt` does what it did, or as it is if none do."""
    if run.options:
        return run
    choices = ["", *itertools.islice(_option_sets(stage.start.toolchain, run.name), _MAX_TRIES)]
    if len(choices) == 1:
        return run
    for options in choices:
        tried = replace(run, options=options)
        ending, made = run_passes(subject, passes_case(stage.start, [tried], run.before))
        if run.after is None and ending.verdict is Verdict.SAME:
            return tried
        if run.after and made and run.own_op(made) == run.own_op(run.after):
            return tried
    return run


def _option_sets(toolchain: Toolchain, pass_name: str) -> Iterator[str]:
    """Each option alone, then each pair. Most switches are off by default, so `true` is first."""
    listed = query(toolchain.opt, "--help", toolchain.limits) if toolchain.opt else ""
    values = options_in_help(listed, pass_name)
    settings = [f"{name}={value}" for name, each in values.items() for value in each]
    likely = [setting for setting in settings if not setting.endswith("=false")]
    yield from (f"{{{each}}}" for each in sorted(settings, key=lambda each: each not in likely))
    for one, other in itertools.combinations(likely, 2):
        if one.partition("=")[0] != other.partition("=")[0]:
            yield f"{{{one} {other}}}"


def options_in_help(listed: str, pass_name: str) -> dict[str, list[str]]:
    """The values of each option of the pass. One that takes a number or any text has none."""
    found = re.search(rf"^ {{6}}--{re.escape(pass_name)}-? .*\n", listed, re.MULTILINE)
    values: dict[str, list[str]] = {}
    for line in listed[found.end() :].splitlines() if found else ():
        if option := _OPTION.match(line):
            values[option[1]] = [] if option[2] else ["true", "false"]
        elif values and (choice := _CHOICE.match(line)):
            values[next(reversed(values))].append(choice[1])
        else:
            break
    return values
