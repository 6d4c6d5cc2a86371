"""Ten times the input takes about ten times the work, and each stated limit holds everywhere."""

import itertools
import random
import sys
import zipfile

import pytest
from click.testing import CliRunner

from triage.classifiers import BugId, group_by_bug
from triage.classifiers.failure import NO_MESSAGE, BugIndex
from triage.cli.main import cli
from triage.commands.matrix.flag_sets import Expectation, FlagSets
from triage.commands.reduce.search.candidate import Candidate
from triage.commands.reduce.search.policy import Policy
from triage.compiler.loading import parse_printed
from triage.dialects import computations_among, editable_ops, is_setting
from triage.ir.printer import print_module
from triage.reducers import forward_operands
from triage.reducers.edit import Context
from triage.system import folders, size_limits


def calls_made_by(work):
    work()  # which compiles its patterns
    counter = itertools.count()
    sys.setprofile(lambda *_: next(counter))
    try:
        work()
    finally:
        sys.setprofile(None)
    return next(counter)


def chain(length, type="tensor<4xi64>", last=""):
    names = ["math.erf" if at == length // 2 else "math.sin" for at in range(length)]
    ops = "".join(
        f'%{at + 1} = "{name}"(%{at}) : ({type}) -> {type}\n' for at, name in enumerate(names)
    )
    return parse_printed(
        f'"func.func"() <{{function_type = ({type}) -> {type}, sym_name = "f"}}> ({{\n^bb0(%0: {type}):\n'
        f'{ops}{last}"func.return"(%{length}) : ({type}) -> ()\n}}) : () -> ()'
    )  # fmt: skip


def roles_in_a_chain(size):
    module = chain(size)
    return lambda: (editable_ops(module.root), computations_among(module.walk()))


def distinct_bugs(size):
    bugs = [BugId(f"s{n}", "a-pass", ("vague",)) for n in range(size)]
    bugs += [BugId("s", f"pass-{n}") for n in range(size)] + [BugId("s")] * size
    return lambda: group_by_bug(bugs, lambda bug: bug)


def an_expectation_for_each_input(size):
    sets = FlagSets(expectations=tuple(Expectation((f"m{n}.*",), ("a",), 1, True, "") for n in range(size)))  # fmt: skip
    return lambda: [sets.expectations_for(f"in/m{n}.mlir", "a") for n in range(size)]


@pytest.mark.parametrize("task", [roles_in_a_chain, distinct_bugs, an_expectation_for_each_input])
def test_work_grows_in_step(task):
    assert calls_made_by(task(300)) < 12 * calls_made_by(task(30))


def test_all_of_a_chain_that_ends_in_a_shape_is_a_setting():
    reshape = (
        '%r = "tensor.reshape"(%0, %9) : (tensor<4xi64>, tensor<4xi64>) -> tensor<?x?x?x?xi64>\n'
    )
    values = [op.results[0] for op in chain(12, last=reshape).root.body.ops[:12]]
    for seed in range(5):
        known = {}
        asked = random.Random(seed).sample(values, len(values))
        assert {value for value in asked if is_setting(value, known)} == set(values[:9])


def test_a_needed_op_does_not_slow_the_removal_of_the_chain_before_it():
    policy = Policy([forward_operands.REDUCER], Context(), lambda *_: None, print)
    state, trials = policy.start(Candidate(chain(200, "f32"))), 0
    while step := policy.next_step(state, lambda: None):
        state = step.after(any(op.name == "math.erf" for op in step.candidate.module.walk()))
        trials += 1
    assert state.best.ops == 3 and trials < 40


@pytest.mark.parametrize("seed", range(5))
def test_the_index_of_bugs_agrees_with_comparing_each(seed):
    chance, signatures = random.Random(seed), ["a", "b", "c", NO_MESSAGE]
    passes = [None, "p", "q", "P", "Q"]
    bugs = [
        BugId(chance.choice(signatures), chance.choice(passes), tuple(chance.sample(signatures, 1)), chance.random() < 0.3)
        for _ in range(40)
    ]  # fmt: skip
    index = BugIndex(bugs)
    for bug in bugs:
        assert set(map(id, index.matching(bug))) == {id(each) for each in bugs if each.matches(bug)}


def test_aliases_that_share_parts_stay_small():
    lines = ['#l0 = loc("inner.py":1:2)', '#l1 = loc("name"(#l0))', "!t0 = tuple<f32>"]
    lines += [f"#l{n} = loc(callsite(#l{n - 2} at #l{n - 1}))" for n in range(2, 2001)]
    lines += [f"!t{n} = tuple<!t{n - 1}, !t{n - 1}>" for n in range(1, 61)]
    module = parse_printed("\n".join([*lines, '%0 = "a.b"() : () -> !t60 loc(#l2000)']))
    assert module.root.location.count('"inner.py":1:2') >= 1 and len(module.root.location) < 2100
    printed = print_module(module)
    assert len(printed) < 100_000 and print_module(parse_printed(printed)) == printed


def refusal(*arguments):
    result = CliRunner().invoke(cli, [*map(str, arguments)])
    assert result.exit_code == 2, result.output
    return " ".join(result.output.split())


def test_every_reader_of_commands_holds_to_the_limit(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flags = [f"--f{n}={'x' * 1000}" for n in range(1200)]
    (tmp_path / "m.mlir").write_text("func.func @f() { return }")
    (tmp_path / "sets").write_text(f"sets: {{a: [{', '.join(flags)}]}}")
    # So placed that the end of a block of the log falls within the command.
    (tmp_path / "log").write_text(f"{'a' * 99}\n" * 30_000 + f"iree-compile m.mlir {' '.join(flags)}\n" + "b\n" * 9000)  # fmt: skip
    for arguments in (
        ["check", "m.mlir", "--", *flags],
        ["reduce", "--command", f"iree-compile m.mlir {' '.join(flags)}"],
        ["profile", "--command", "@log"],
        ["check", "m.mlir", "--run-command", f"iree-run-module {' '.join(flags)}"],
        ["matrix", "m.mlir", "--", *flags],
        ["matrix", "m.mlir", "--flag-sets", "sets"],
    ):
        assert "larger than the limit of 1 MiB" in refusal(*arguments)


@pytest.mark.parametrize("command", [["check"], ["matrix"], ["classify", "-", "--known"]])
def test_every_reader_of_folders_holds_to_the_limits(tmp_path, monkeypatch, command):
    monkeypatch.setattr(folders, "FOLDER_FILES", 5)
    deep = tmp_path.joinpath("deep", *"a" * (size_limits.FOLDER_DEPTH + 1))
    deep.mkdir(parents=True)
    (tmp_path / "wide").mkdir()
    for n in range(6):
        (tmp_path / "wide" / f"{n}.mlir").touch()
    assert "limit of 5 files" in refusal(*command, tmp_path / "wide")
    monkeypatch.undo()
    assert "limit of 32 folders" in refusal(*command, tmp_path / "deep")


def test_a_zip_of_too_many_files_is_no_known_bundle(tmp_path, monkeypatch):
    monkeypatch.setattr(size_limits, "ARCHIVE_FILES", 2)
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for name in ("report.json", "a", "b"):
            archive.writestr(name, "")
    said = CliRunner().invoke(cli, ["classify", "-", "--known", str(tmp_path)]).output
    assert "limit of 2 files" in " ".join(said.split())
