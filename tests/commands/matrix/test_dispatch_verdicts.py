"""A cell that fails in code generation has a verdict for each of its dispatches."""

import json
import re

import pytest
from support import HIP, SAMPLES, SHARED, needs_shared

from triage.classifiers import Failure, Kind
from triage.commands.matrix.dispatch_queue import with_dispatch_failures
from triage.commands.matrix.measure import Measurement

ISEL = "--iree-rocm-llvm-global-isel"
# The first function fails to distribute. The second compiles, except under GlobalISel.
ARGMAX = """func.func @argmax(%a: tensor<2x49152xf16>, %v: tensor<2xf16>, %i: tensor<2xi32>) -> tensor<2xi32> {
  %low = arith.constant 0xFC00 : f16
  %zero = arith.constant 0 : i32
  %lows = linalg.fill ins(%low : f16) outs(%v : tensor<2xf16>) -> tensor<2xf16>
  %zeros = linalg.fill ins(%zero : i32) outs(%i : tensor<2xi32>) -> tensor<2xi32>
  %best:2 = iree_linalg_ext.arg_compare dimension(1) ins(%a : tensor<2x49152xf16>) outs(%lows, %zeros : tensor<2xf16>, tensor<2xi32>) {
  ^bb0(%new: f16, %old: f16):
    %wins = arith.cmpf ogt, %new, %old : f16
    iree_linalg_ext.yield %wins : i1
  } -> tensor<2xf16>, tensor<2xi32>
  return %best#1 : tensor<2xi32>
}
"""


def unary(name, op="math.absf", size="?"):
    tensor = f"tensor<{size}xf32>"
    return f"func.func @{name}(%x: {tensor}) -> {tensor} {{\n  %y = {op} %x : {tensor}\n  return %y : {tensor}\n}}\n"


def bugs(cell):
    return [(bug["failure"]["kind"], bug["dispatches"]) for bug in cell["failures"]]


@pytest.fixture
def recording(wrapper, tmp_path):
    """A compiler, and a function that lists the dispatches of each of its compiles of some."""
    log = tmp_path / "dispatch-compiles"
    log.touch()
    names = r"sed -n 's/^ *hal.executable public @\([^ ]*\).*/\1/p'"
    compiler = wrapper(f'case "$*" in *compile-from*) echo $({names} "$1") >> {log};; esac')
    return compiler, lambda: [line.split() for line in log.read_text().splitlines()]


@needs_shared
def test_a_layer_of_a_real_model(here, matrix):
    folder = SHARED / "sweeps" / "decoder-layer-f16"
    truth = json.loads((folder / "case.json").read_text())
    flags = [*truth["flags"], *truth["sets"]["global-isel"]]
    [cell] = matrix(folder / "input.mlir", "--json", flags=flags).json["cells"]
    expected = truth["failing"]["global-isel"]
    assert cell["complete"] and len(cell["failures"]) == len(expected)
    for bug, (message, numbers) in zip(cell["failures"], expected.items(), strict=True):
        assert message in bug["failure"]["message"]
        assert bug["dispatches"] == [f"main$async_dispatch_{number}" for number in numbers]


def test_a_bug_behind_another_is_a_regression_until_it_is_known(here, matrix):
    (here / "a.mlir").write_text(ARGMAX + unary("size"))
    before = matrix("a.mlir", "--json", flags=HIP)
    [cell] = before.json["cells"]
    assert (bugs(cell), cell["complete"]) == ([("distribution", ["argmax_dispatch_0"])], True)
    assert cell["failure"]["location"].startswith("a.mlir:6:")
    (here / "before.json").write_text(before.stdout)

    sweep = ("a.mlir", "--baseline", "before.json")
    after = matrix(*sweep, "--json", "--markdown", "r.md", "--junit", "r.xml", flags=(*HIP, ISEL))
    [regression] = after.json["regressions"]
    assert (after.exit_code, regression["reason"]) == (1, "new-failure")
    assert bugs(regression)[1] == ("llvm-backend", ["size_dispatch_0"])
    assert after.json["next"].startswith("triage reduce --all a.mlir")
    assert "`size_dispatch_0`" in (here / "r.md").read_text()
    assert 'failure type="llvm-backend"' in (here / "r.xml").read_text()

    bundling = ("--reduce", "--time-limit=1", "-o", "bundles", "--json")
    (here / "known" / "argmax").mkdir(parents=True)
    report = {"format": 1, "flags": [], "failure": cell["failure"]}
    (here / "known" / "argmax" / "report.json").write_text(json.dumps(report))
    partly = matrix("a.mlir", "--known", "known", *bundling, flags=(*HIP, ISEL))
    argmax, hidden = partly.json["blockers"]
    assert (partly.exit_code, argmax["known"], "bundle" in argmax) == (1, ["known/argmax"], False)
    assert hidden["confirmed"]
    both = ("--known", "known", "--known", "bundles")
    for options in (both, (*both, *sweep[1:])):
        shown = matrix("a.mlir", *options, flags=(*HIP, ISEL))
        assert (shown.exit_code, "(2 known)" in shown.stdout) == (0, True)


def test_equal_dispatches_are_compiled_once(here, matrix, recording):
    compiler, compiles = recording
    (here / "a.mlir").write_text(ARGMAX + unary("first"))
    (here / "b.mlir").write_text(unary("second") + ARGMAX)
    fusion = "--iree-dispatch-creation-enable-aggressive-fusion"
    (here / "sets.yaml").write_text(json.dumps({"sets": {"a": [], "b": [fusion], "c": [ISEL]}}))
    sweep = (".", "--flag-sets=sets.yaml", "--compiler", compiler, "--json")
    cells = matrix(*sweep, flags=HIP).json["cells"]
    assert [len(cell["failures"]) for cell in cells] == [1, 1, 2, 1, 1, 2]
    assert bugs(cells[5])[1] == ("llvm-backend", ["second_dispatch_0"])
    assert "second_dispatch_0" in cells[5]["failures"][1]["failure"]["message"]
    assert len(compiles()) == 4  # two dispatches, with GlobalISel and without
    assert matrix(*sweep, flags=HIP).json["cells"] == [{**cell, "cached": True} for cell in cells]
    assert len(compiles()) == 4


def test_a_batch_that_fails_blames_only_its_failing_dispatch(here, matrix, recording):
    compiler, compiles = recording
    healthy = "".join(unary(f"fine{size}", size=size) for size in range(100, 109))
    (here / "a.mlir").write_text(ARGMAX + healthy + unary("dynamic"))
    result = matrix("a.mlir", "--compiler", compiler, "-j1", "--json", flags=(*HIP, ISEL))
    assert bugs(result.json["cells"][0]) == [
        ("distribution", ["argmax_dispatch_0"]),
        ("llvm-backend", ["dynamic_dispatch_0"]),
    ]
    assert [len(names) > 1 for names in compiles() if "dynamic_dispatch_0" in names] == [
        True,
        False,
    ]


def test_a_dispatch_keeps_its_tuning_spec(here, matrix):
    (here / "a.mlir").write_text(unary("one", size=4) + unary("two", size=8))
    (here / "spec.mlir").write_text("module { broken }")
    flags = (*HIP, "--iree-codegen-tuning-spec-path=spec.mlir")
    [cell] = matrix("a.mlir", "--json", flags=flags).json["cells"]
    assert [bug["dispatches"] for bug in cell["failures"]] == [["one_dispatch_0", "two_dispatch_0"]]


def test_an_early_failure_leaves_the_rest_unjudged(ir, here, matrix):
    (here / "a.mlir").write_text(ir.failing + ARGMAX)
    [cell] = matrix("a.mlir", "--json", flags=HIP).json["cells"]
    assert ([bug["dispatches"] for bug in cell["failures"]], cell["complete"]) == ([[]], False)
    assert "the rest was not judged" in matrix("a.mlir", flags=HIP).stdout


def test_a_hang_names_its_pass(here, matrix):
    result = matrix(SAMPLES / "hang.mlir", "--timeout=3", "--json", flags=()).json
    assert result["cells"][0]["failure"]["pass"] == "torch-decompose-complex-ops"


def test_a_hanging_dispatch_gets_only_a_brief_limit(here, matrix, wrapper, monkeypatch):
    """The script hangs once the real compiler has dumped its phases."""
    limits = []
    monkeypatch.setattr(
        "triage.commands.matrix.sweep.measure_dispatch",
        lambda case, given, may_hang: limits.append(given.seconds) or Measurement(None),
    )
    real = wrapper(folder="real")
    compiler = wrapper(f'case "$*" in *statistics*) {real} "$@"; exec sleep 60;; esac')
    (here / "a.mlir").write_text(unary("one", size=4))
    result = matrix("a.mlir", "--compiler", compiler, "--timeout=3", "--json", flags=HIP)
    assert (bugs(result.json["cells"][0]), limits) == ([("hang", [])], [1.0])


def failure(kind, pass_name=None):
    return Failure(kind, f"{kind.value}: x", "x", pass_name)


@pytest.mark.parametrize(
    ("whole", "alone", "expected", "complete"),
    [
        # A dispatch that is stuck in the same pass names it. Any other may only be slow.
        ((Kind.HANG, None), [(Kind.HANG, None)], [(None, [])], False),
        ((Kind.HANG, "a"), [(Kind.HANG, "a")], [("a", ["d0"])], True),
        ((Kind.HANG, "a"), [(Kind.HANG, "b")], [(None, [])], False),
        # The whole compile mixed up the passes of two dispatches.
        ((Kind.VERIFIER, "a"), [(Kind.VERIFIER, "b")], [("b", ["d0"])], True),
        ((Kind.VERIFIER, "b"), [(Kind.VERIFIER, "a"), (Kind.VERIFIER, "b")], [("b", ["d1"]), ("a", ["d0"])], True),
        # It put a follow-on error first.
        ((Kind.UNKNOWN, "a"), [(Kind.VERIFIER, "a")], [("a", ["d0"])], True),
        # A dispatch that does not parse alone is no finding.
        ((Kind.CRASH, "a"), [(Kind.INVALID_INPUT, None)], [("a", [])], False),
    ],
)  # fmt: skip
def test_how_the_verdicts_of_dispatches_make_up_a_cell(whole, alone, expected, complete):
    failures = {f"d{number}": failure(*each) for number, each in enumerate(alone)}
    cell = with_dispatch_failures(Measurement(failure(*whole)), failures)
    assert [(b.failure.pass_name, list(b.dispatches)) for b in cell.blockers] == expected
    assert cell.complete == complete


def test_ten_columns_of_two_compilers_fit_in_100_characters(ir, here, matrix, wrapper, monkeypatch):
    monkeypatch.delenv("COLUMNS", raising=False)
    wrapper(folder="client/main")
    wrapper(
        'case "$*" in *statistics*O3*|*O3*statistics*) echo "x:1:1: error: broken" >&2; exit 1;; esac',
        folder="client/branch",
    )
    (here / f"{'long_name_' * 6}.mlir").write_text(ir.matmuls(1))
    sets = {f"a-set-with-a-long-name-{n}": [] for n in range(4)} | {"O3": ["--iree-opt-level=O3"]}
    (here / "sets.yaml").write_text(json.dumps({"sets": sets}))
    sweep = (".", "--flag-sets=sets.yaml", "--compiler=main", "--compiler=branch/")
    shown = matrix(*sweep).stdout
    table = shown.split("\n\n")[1].splitlines()
    assert max(map(len, table)) <= 100
    assert table[0].split() == ["input", *"ABCDEFGHIJ"]
    assert re.findall(r"ok|#1", table[1]) == ["ok"] * 9 + ["#1"]
    assert "J = branch/O3" in shown and "against main, 1 worse" in shown
    result = matrix(*sweep, "--json").json
    assert [cell["flag_set"] for cell in result["regressions"]] == ["branch/O3"]
    assert "--compiler=branch/iree-compile" in result["next"]


def test_a_flag_that_only_one_compiler_takes_is_no_mistake(ir, here, matrix, wrapper):
    old = wrapper('case "$*" in *opt-level*) set -- --no-such-flag;; esac', folder="old")
    (here / "a.mlir").write_text(ir.matmuls(1))
    sweep = ("a.mlir", "--compiler", old, "--compiler", wrapper(), "--json")
    result = matrix(*sweep, flags=(*ir.quick, "--iree-opt-level=O1"))
    assert [bool(cell["inconclusive"]) for cell in result.json["cells"]] == [True, False]
    assert result.exit_code == 3
    assert matrix(*sweep, flags=(*ir.quick, "--iree-opt-level=O9")).exit_code == 2
