"""`profile`, hangs and `--slower`.

The real compiler has no regression on demand, so for `--slower` a fake one burns processor time.
"""

import json
import shlex

import pytest
from support import CPU, SAMPLES, triage

BURN = """
end = time.process_time() + (0.6 if "--fancy" in args and "math.erf" in ir else 0.0)
while time.process_time() < end: pass
"""


def as_json(*arguments, status):
    done = triage(*arguments[:2], "--json", *arguments[2:])
    assert done.returncode == status, done.stderr
    return json.loads(done.stdout)


def test_profile_names_phases_passes_dispatches_and_growth():
    found = as_json("profile", SAMPLES / "matrix/padded_conv_3x3.mlir", "--", *CPU, status=0)
    for table in ("phases", "passes", "dispatches"):
        seconds = [row["seconds"] for row in found[table]]
        assert (
            seconds == sorted(seconds, reverse=True) and 0 < sum(seconds) < found["seconds"] + 0.1
        )
    assert {"stream", "executable-targets", "hal"} <= {row["name"] for row in found["phases"]}
    assert "iree-convert-to-llvm" in {row["name"] for row in found["passes"]}
    assert all("_dispatch_" in row["name"] for row in found["dispatches"])
    assert found["growth"] and all(g["lines_after"] > g["lines_before"] for g in found["growth"])


def test_profile_shows_a_hang_as_far_as_it_got():
    found = as_json("profile", SAMPLES / "hang.mlir", "--timeout=1", status=1)
    assert found["failure"]["kind"] == "hang"
    assert found["passes"][0]["name"] == "torch-decompose-complex-ops"


def test_a_compile_that_keeps_moving_blames_no_pass(tmp_path):
    """The real compiler, on far more dispatches than any machine gets through in the limit."""
    types = [f"tensor<{size}x33xf32>" for size in range(2, 500)]
    functions = (
        f"func.func @f{at}(%a: {t}) -> {t} {{ %0 = math.erf %a : {t} return %0 : {t} }}"
        for at, t in enumerate(types)
    )
    (tmp_path / "many.mlir").write_text("\n".join(functions))
    asked = (tmp_path / "many.mlir", "--timeout=1", "--", *CPU, "--mlir-disable-threading")
    found = as_json("check", *asked, status=1)
    assert (found["failure"]["kind"], found["failure"]["pass"]) == ("hang", None)
    assert shlex.split(found["next"]) == ["triage", "profile", str(asked[0]), *asked[2:]]
    profiled = triage("profile", *asked).stdout
    assert "--timeout=10" in profiled and "triage reduce" not in profiled

    refused = triage("reduce", *asked, cwd=tmp_path)
    assert refused.returncode == 1 and "triage profile" in refused.stderr
    assert not (tmp_path / "many-repro").exists()


def test_slower_is_a_failure_like_any_other(fake_compiler, program, reduce):
    compiler = fake_compiler(BURN)
    options = ("--compiler", compiler, "--slower=3", "--good-flags=")
    slow = as_json("check", program, *options, "--", "--fancy", status=1)
    assert slow["failure"]["kind"] == "slow-compile" and slow["timing"]["ratio"] >= 3
    assert as_json("check", program, *options, "--", "--plain", status=0)["failure"] is None

    searched = ("--flag=--plain", "--flag=--fancy", "--", *CPU)
    assert as_json("bisect", program, *options, *searched, status=0)["culprits"] == ["--fancy"]

    result = reduce(program, *options, flags=["--fancy"])
    assert result.ir.count("math.") == 1 and "math.erf" in result.ir
    assert (result.report["slower"], result.report["controls"][0]["flags"]) == (3, [])
    assert triage("replay", result.bundle, "--compiler", compiler).returncode == 0
    assert triage("replay", result.bundle, "--compiler", fake_compiler("", "fixed")).returncode == 1


def test_waiting_is_not_slowness(fake_compiler, program):
    compiler = fake_compiler('if "--fancy" in args: time.sleep(1)')
    options = ("--compiler", compiler, "--slower=3", "--good-flags=", "--", "--fancy")
    assert as_json("check", program, *options, status=0)["failure"] is None


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--slower=2"], "needs a quicker compile"),
        (["--slower=2", "--match=x"], "both say what to look for"),
        (["--slower=2", "--good-flags=--no-such-flag"], "the control does not compile"),
    ],
)
def test_slower_needs_a_control(program, options, cause):
    assert cause in as_json("check", program, "--target=cpu", *options, status=2)["error"]
