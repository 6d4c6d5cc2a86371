"""A new symptom is one file and one line, and the options choose exactly one symptom."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from support import triage

from triage.commands.symptom_table import SYMPTOMS, entry_asked_for, options_of
from triage.commands.symptom_table.request import SymptomOptions
from triage.errors import TriageError

VMVX = "--iree-hal-target-backends=vmvx"
FLAGS = (VMVX, "--iree-opt-level=O2", "--iree-opt-strip-assertions")
PROGRAM = """func.func @main(%x: f32) -> f32 {
  %0 = arith.addf %x, %x : f32
  %1 = arith.negf %0 : f32
  return %1 : f32
}
"""


@pytest.fixture
def with_toy(tmp_path):
    (tmp_path / "in.mlir").write_text(PROGRAM)

    def run(command, *args):
        argv = [
            sys.executable,
            Path(__file__).with_name("toy_symptom.py"),
            command,
            "--json",
            *args,
        ]
        done = subprocess.run(argv, cwd=tmp_path, capture_output=True, text=True)
        return done.returncode, json.loads(done.stdout)

    return run


def test_a_new_symptom_works_in_check(with_toy):
    status, found = with_toy("check", "in.mlir", "--forbid=arith.negf", "--", *FLAGS)
    assert status == 1 and found["failure"]["message"] == "the op is there"
    assert found["next"].startswith("triage reduce") and "--forbid=arith.negf" in found["next"]
    assert with_toy("check", "in.mlir", "--forbid=math.exp", "--", *FLAGS)[0] == 0


def test_a_new_symptom_works_in_bisect(with_toy):
    status, found = with_toy("bisect", "in.mlir", "--forbid=arith.negf", "--", *FLAGS)
    assert status == 0 and found["culprits"] == ["--iree-opt-level=O2"]


def test_a_new_symptom_works_in_matrix(with_toy, tmp_path):
    (tmp_path / "other.mlir").write_text(PROGRAM.replace("arith.negf", "math.absf"))
    options = ("--forbid=arith.negf", "--markdown=pr.md")
    status, found = with_toy("matrix", "in.mlir", "other.mlir", *options, "--", *FLAGS)
    assert status == 1 and [bool(cell["failure"]) for cell in found["cells"]] == [True, False]
    assert [cell["uses"] for cell in found["cells"]] == [{"op": "arith.negf"}, None]
    assert "--forbid=arith.negf" in found["next"]
    comment = (tmp_path / "pr.md").read_text()
    assert "; 1 with the op\n" in comment and "| unused, " in comment
    assert "| `in.mlir` | `default` | **used** | `arith.negf` |" in comment


def test_a_new_symptom_works_in_reduce_and_replay(with_toy, tmp_path):
    status, report = with_toy("reduce", "in.mlir", "--forbid=arith.negf", "--", *FLAGS)
    repro = (tmp_path / "in-repro" / "repro.mlir").read_text()
    assert status == 0 and report["confirmed"] and report["format"] == 3
    assert "arith.negf" in repro and "arith.addf" not in repro
    assert with_toy("replay", "in-repro")[1]["verdict"] == "same"
    assert with_toy("replay", "in-repro", "--", "--iree-opt-level=O0")[1]["verdict"] == "passes"
    assert with_toy("replay", "in-repro", "--forbid=math.exp")[1]["verdict"] == "passes"
    assert "--slower has no bearing" in with_toy("replay", "in-repro", "--slower=2")[1]["error"]
    # Without the symptom, judging the compile alone would call the bug fixed.
    refused = triage("replay", "in-repro", cwd=tmp_path)
    assert refused.returncode == 2 and "upgrade triage" in refused.stderr


def typed(command="reduce", **values):
    return SymptomOptions(command, {each: values.get(each.name) for each in options_of(command)})


@pytest.mark.parametrize(
    ("values", "name"),
    [
        ({}, "compile-failure"),
        ({"match": ""}, "output-match"),
        ({"run": True, "atol": 0.0}, "failed-run"),
        ({"run_command": "iree-run-module"}, "failed-run"),
        ({"slower": 2.0}, "slow-compile"),
    ],
)
def test_the_options_choose_the_symptom(values, name):
    assert entry_asked_for(typed(**values)).name == name


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"atol": 0.0}, "--atol goes only with --run"),
        ({"match": "x", "run": True}, "--run and --match both say"),
    ],
)
def test_options_that_do_not_fit_together_are_refused(values, message):
    with pytest.raises(TriageError, match=message):
        entry_asked_for(typed(**values))


def test_no_two_entries_share_a_name_or_their_options():
    assert len({entry.name for entry in SYMPTOMS}) == len(SYMPTOMS)
    asked = [frozenset(entry.asked_by) for entry in SYMPTOMS if entry.commands]
    assert len(set(asked)) == len(asked)
