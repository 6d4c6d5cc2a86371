import json

import pytest
from support import HIP, SAMPLES

from triage.commands.matrix.flag_sets import FlagSets
from triage.commands.matrix.plan import make_plan
from triage.commands.matrix.sweep import Sweep, local_runner
from triage.system.events import Status, listening
from triage.system.process import Limits


def test_the_sample_tells_its_story(matrix):
    sample = SAMPLES / "matrix"
    result = matrix(
        sample, "--flag-sets", sample / "flag-sets.yaml", "--json", flags=["--compile-to=stream"]
    )
    assert (result.exit_code, result.json["schema"], len(result.json["cells"])) == (1, 1, 18)
    for cell in result.json["cells"]:
        forced, default = cell["flag_set"] == "forced", cell["flag_set"] == "default"
        fails = forced and "dynamic" in cell["input"]
        assert bool(cell["failure"]) == fails
        assert fails or (cell["dispatches"] > 1) == default
        assert bool(cell["unmet"]) == (default and "padded_conv" in cell["input"])
    [group] = result.json["groups"]
    assert group["paths"] == [str(sample / "layer_norm_dynamic.mlir")]


def test_sets_add_to_a_run_line_in_any_encoding(ir, here, matrix):
    text = f"// RUN: iree-compile %s {' '.join(ir.quick)}\n{ir.matmuls(2)}"
    (here / "a b$é.mlir").write_bytes(text.replace("\n", "\r\n").encode("utf-16"))
    (here / "sets.yaml").write_text("sets: {plain: [], early: [--compile-to=flow]}")
    result = matrix(".", "--flag-sets", "sets.yaml", "--json", flags=())
    assert result.exit_code == 0
    assert [cell["dispatches"] for cell in result.json["cells"]] == [2, None]


@pytest.mark.parametrize(
    "header",
    [
        "",
        "// RUN: iree-opt %s --cse\n",
        "// RUN: iree-opt %s --cse\n// RUN: iree-opt %s --inline\n",
    ],
)
def test_a_set_can_be_the_whole_command(ir, here, matrix, header):
    (here / "a.mlir").write_text(header + ir.matmuls(2))
    (here / "sets.yaml").write_text(json.dumps({"sets": {"whole": ir.quick}}))
    [cell] = matrix(".", "--flag-sets", "sets.yaml", "--json", flags=()).json["cells"]
    assert (cell["dispatches"], cell["flags"]) == (2, list(ir.quick))


def test_folders_are_searched_and_bad_files_do_not_stop_the_rest(ir, here, matrix):
    files = {
        "deep/a.mlir.txt": ir.failing,
        "b.mlir": ir.failing.replace("4x", "6x"),
        "empty.mlir": "",
        "garbled.mlir": "func.func @f(",
        "good.mlir": ir.matmuls(1),
        ".hidden/c.mlir": "?",
        "old-repro/repro.mlir": "?",
        "old-repro/report.json": "{}",
    }
    for name, text in files.items():
        (here / name).parent.mkdir(exist_ok=True)
        (here / name).write_text(text)
    result = matrix(".", "./good.mlir", "--json")
    kinds = {c["input"]: c["failure"] and c["failure"]["kind"] for c in result.json["cells"]}
    assert list(kinds) == ["b.mlir", "deep/a.mlir.txt", "empty.mlir", "garbled.mlir", "good.mlir"]
    assert list(kinds.values())[2:] == ["invalid-input", "invalid-input", None]
    assert result.json["groups"][0]["paths"] == ["b.mlir", "deep/a.mlir.txt"]
    assert "1 of 5 cells compiled, 4 failed in 3 ways" in matrix(".").stdout


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_renamed_flag_is_a_usage_error_with_its_line(ir, here, matrix, jobs):
    (here / "a.mlir").write_text(ir.matmuls(1))
    (here / "sets.yaml").write_text("sets:\n  a: []\n  old:\n    - --iree-hip-target=gfx942\n")
    result = matrix("a.mlir", "--flag-sets", "sets.yaml", "-j", jobs, "--json")
    assert (result.exit_code, "cells" in result.json) == (2, False)
    assert "sets.yaml:4: sets.old[0]: usage" in result.stderr
    assert "use --iree-rocm-target=gfx942" in result.stderr


@pytest.mark.parametrize(
    ("args", "flags", "message"),
    [
        (["a.mlir"], ["--iree-opt-level=O9"], "usage"),
        (["gone.mlir"], [], "no such file: gone.mlir"),
        (["nothing"], [], "there is no input under nothing"),
        (["a.mlir", "--flag-sets", "gone.yaml"], [], "no such file: gone.yaml"),
        (["a.mlir", "--html", "a.mlir"], [], "one of the files that this command reads"),
        (["a.mlir", "--html", "x", "--junit", "x"], [], "is also given to"),
        (["a.mlir", "--html", "nothing"], [], "is a folder"),
        (["a.mlir", "--html", "a.mlir/x"], [], "cannot be written"),
        (["a.mlir", "-o", "x"], [], "need --reduce"),
    ],
)
def test_bad_usage(ir, here, matrix, args, flags, message):
    (here / "a.mlir").write_text(ir.matmuls(1))
    (here / "nothing").mkdir()
    result = matrix(*args, flags=[*ir.quick, *flags])
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def test_no_input_of_a_folder_is_left_out_silently(ir, here, matrix):
    (here / "LOUD.MLIR").write_text(ir.matmuls(1))
    (here / "link.mlir").symlink_to("gone.mlir")
    (here / "loop.mlir").symlink_to("loop.mlir")
    cells = matrix(".", "--json").json["cells"]
    assert [(cell["input"], bool(cell["failure"])) for cell in cells] == [
        ("LOUD.MLIR", False),
        ("link.mlir", True),
        ("loop.mlir", True),
    ]


def test_targets_are_columns_and_replace_a_run_lines_own(ir, here, matrix):
    (here / "a.mlir").write_text(f"// RUN: iree-compile %s {' '.join(ir.quick)}\n{ir.matmuls(1)}")
    result = matrix("a.mlir", "--target", "gfx942,sm_80", "--json", flags=())
    hip, cuda = result.json["cells"]
    assert (result.exit_code, hip["flag_set"], cuda["flag_set"]) == (0, "gfx942", "sm_80")
    assert hip["flags"] == [*HIP, "--compile-to=stream"]
    assert "--iree-cuda-target=sm_80" in result.stderr

    (here / "sets.yaml").write_text(
        "sets: {a: [], b: []}\nexpect: [{inputs: a, sets: b, dispatches: 2}]"
    )
    both = matrix("a.mlir", "--target=gfx942,sm_80", "--flag-sets=sets.yaml", "--json", flags=())
    unmet = {cell["flag_set"]: bool(cell["unmet"]) for cell in both.json["cells"]}
    assert unmet == {"gfx942/a": False, "gfx942/b": True, "sm_80/a": False, "sm_80/b": True}


@pytest.mark.parametrize(
    ("targets", "flag", "is_refused"),
    [
        ("gfx942,gfx1100", "--iree-rocm-target=gfx942", True),
        ("gfx942", "--iree-hip-target=gfx1100", True),
        ("cpu,gfx942", "--iree-hal-target-device=hip", True),
        ("cpu", "--iree-hal-local-target-device-backends=vmvx", True),
        ("znver4", "--iree-llvmcpu-target-cpu=generic", True),
        ("cpu,gfx942", "--iree-llvmcpu-target-cpu=znver4", False),
        ("cdna3", "--iree-rocm-target=gfx942", False),
    ],
)
def test_a_column_compiles_for_the_target_that_it_names(
    ir, here, matrix, targets, flag, is_refused
):
    (here / "a.mlir").write_text(ir.matmuls(1))
    result = matrix("a.mlir", "--target", targets, flags=(flag, "--compile-to=input"))
    assert result.exit_code == (2 if is_refused else 0)
    assert (f"{flag} would make the column" in result.stderr) == is_refused


def test_failures_are_grouped_as_they_arrive(ir, here, toolchain):
    for name, text in {"a": ir.failing, "b": ir.failing + "\n", "c": ir.matmuls(1)}.items():
        (here / f"{name}.mlir").write_text(text)
    events = []
    with listening(events.append):
        swept = Sweep(make_plan(["."], FlagSets(), ir.quick, toolchain), Limits()).run(
            local_runner(1)
        )
    rows = [event.rows for event in events if isinstance(event, Status) and event.done == 2]
    assert [row.split(None, 1) for row in rows[0]] == [["2", swept.groups[0].failure.signature]]


def test_an_error_printed_with_status_0_is_shown(ir, here, matrix, wrapper):
    (here / "a.mlir").write_text(ir.matmuls(1))
    result = matrix("a.mlir", "--compiler", wrapper("echo 'x:1:1: error: ignored' >&2"))
    assert result.exit_code == 0
    assert "compiles, but prints: x:1:1: error: ignored" in result.stdout


def test_a_hang_is_a_cell(matrix):
    [cell] = matrix(SAMPLES / "hang.mlir", "--timeout", 0.5, "--json", flags=()).json["cells"]
    assert cell["failure"]["kind"] == "hang"


def test_baseline(ir, here, matrix):
    one, two, bad, garbled = ir.matmuls(1), ir.matmuls(2), ir.failing, "func.func @f("
    stories = {
        "breaks": (one, bad),
        "grows": (one, two),
        "shrinks": (two, one),
        "heals": (bad, one),
        "known": (bad, bad),
        "other": (bad, garbled),
        "added": (None, bad),
        "removed": (one, None),
    }
    for folder, side in (("before", 0), ("after", 1)):
        (here / folder).mkdir()
        for name, texts in stories.items():
            if texts[side]:
                (here / folder / f"{name}.mlir").write_text(texts[side])
    (here / "base.json").write_text(matrix("before", "--json").stdout)

    assert matrix("before", "--baseline", "base.json").exit_code == 0  # though some fail
    result = matrix("after", "--baseline", "base.json", "--json")
    assert result.exit_code == 1
    assert {
        field: {change["input"][6:-5]: change["reason"] for change in result.json[field]}
        for field in ("regressions", "improvements", "changes")
    } == {
        "regressions": {
            "added": "new-failure",
            "breaks": "new-failure",
            "grows": "more-dispatches",
        },
        "improvements": {"heals": "fixed", "shrinks": "fewer-dispatches"},
        "changes": {"other": "other-failure"},
    }
    assert result.json["missing"] == [{"input": "before/removed.mlir", "flag_set": "default"}]
    shown = matrix("after", "--baseline", "base.json").stdout
    assert "worse after/grows.mlir [default]: 1 -> 2 dispatches" in shown


def test_under_a_baseline_only_a_newly_missed_expectation_counts(ir, here, matrix):
    (here / "sets.yaml").write_text("sets: {a: []}\nexpect: [{inputs: k, dispatches: 2}]")
    sweep = ("k.mlir", "--flag-sets", "sets.yaml")
    for calls, status in ((2, 0), (1, 1)):
        (here / "k.mlir").write_text(ir.matmuls(calls))
        result = matrix(*sweep, "--json")
        assert result.exit_code == status
        (here / f"{calls}.json").write_text(result.stdout)
    assert [matrix(*sweep, "--baseline", f"{n}.json").exit_code for n in (2, 1)] == [1, 0]


CELL = {"input": "a.mlir", "flag_set": "default", "failure": None, "dispatches": 1}


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ("", "is empty"),
        ("{\n,", "base.json:2: not valid JSON"),
        ([], "not the result of a matrix"),
        ({"cells": [{**CELL, "failure": 3}]}, "not the result of a matrix"),
        ({"schema": 2, "cells": [CELL]}, "newer triage"),
        ({"interrupted": True, "cells": [CELL]}, "interrupted sweep"),
        ({"cells": [{**CELL, "flag_set": "O3"}]}, "no cell in common"),
    ],
)
def test_a_bad_baseline_is_refused(ir, here, matrix, document, message):
    (here / "a.mlir").write_text(ir.matmuls(1))
    (here / "base.json").write_text(document if isinstance(document, str) else json.dumps(document))
    result = matrix("a.mlir", "--baseline", "base.json")
    assert (result.exit_code, message in result.stderr) == (2, True)


def test_reduce_bundles_the_smallest_case_of_each_group(ir, here, matrix):
    (here / "large.mlir").write_text(ir.failing + ir.matmuls(2).replace("@f", "@g"))
    (here / "small.mlir").write_text(ir.failing)
    (here / "garbled.mlir").write_text("func.func @f(")
    result = matrix(".", "--reduce", "-o", "out", "--json")
    bug, invalid = result.json["groups"]
    assert (result.exit_code, bug["bundle"]) == (1, "out/small-default-repro")
    report = json.loads((here / bug["bundle"] / "report.json").read_text())
    assert report["failure"]["signature"] == bug["signature"]
    assert bug["confirmed"]
    assert (invalid["bundle"], bool(invalid["no_bundle"])) == (None, True)
    assert "bundle out/small-default-repro-2\n" in matrix(".", "--reduce", "-o", "out").stdout
