"""Every file of a bundle shows the user's bug, and all that its README says is true."""

import json

from support import CPU, triage

F64 = "--iree-input-demote-f64-to-f32=false"
COS = """func.func @main(%x: tensor<4xf64>) -> tensor<4xf64> {
  %y = math.cos %x : tensor<4xf64>
  return %y : tensor<4xf64>
}
"""


def test_a_crash_that_the_time_limit_left_untried_gets_its_rate(fake_compiler, program, tmp_path):
    compiler = fake_compiler("if run % 4 == 1: os.kill(os.getpid(), 11)")
    options = ("--compiler", compiler, "-j", "1", "--time-limit", "0.01", "-o", "out")
    done = triage("reduce", program, *options, "--", *CPU, cwd=tmp_path)
    assert "(confirmed, in 25% of runs)" in done.stdout, done.stderr
    assert "failed in this way in 5 of 20 runs" in (tmp_path / "out/README.md").read_text()
    assert json.loads((tmp_path / "out/report.json").read_text())["failure_rate"] == 0.25


def test_a_dispatch_is_not_counted_as_if_it_were_the_program(reduce, tmp_path):
    (tmp_path / "in.mlir").write_text(COS)
    result = reduce("in.mlir", "--level", "dispatch", "--no-smallest", flags=(*CPU, F64))
    assert result.report["dumped"] == "dispatch"
    assert "from 4 ops to a dispatch of" in result.read("README.md")
    assert "| `original.mlir` | The part of the input" in result.read("README.md")
