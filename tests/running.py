"""Runs programs with the real compiler and runtime, in the test's own process."""

from pathlib import Path

from triage.compiler.control import GoodSide
from triage.compiler.flags import Flags
from triage.compiler.program_data import DataSet, ProgramData
from triage.frontends import load_case
from triage.frontends.run_values import read_values, with_model_test_data
from triage.symptoms.running.runs import Runs
from triage.symptoms.running.settings import RunSettings
from triage.system.process import Limits

CPU = ("--iree-hal-target-backends=llvm-cpu", "--iree-llvmcpu-target-cpu=generic")


def run(
    path,
    inputs=(),
    expected=(),
    flags=CPU,
    compiler=None,
    good=None,
    opset=None,
    function=None,
    parameters=(),
    **settings,
):
    """The report on a file. A value is a tensor, or is written as on the command line."""

    def values(given):
        return tuple(read_values([v], Path.cwd())[0] if isinstance(v, str) else v for v in given)

    data = (DataSet(values(inputs), values(expected)),) if len(inputs) or len(expected) else ()
    good_side = None if good is None else GoodSide(Flags(good))
    wanted = with_model_test_data(
        RunSettings(ProgramData(function, data, parameters), good=good_side, **settings), path
    )
    case = load_case(path, flags, compiler=compiler, opset=opset)
    return Runs(wanted).observe(case, Limits()).run
