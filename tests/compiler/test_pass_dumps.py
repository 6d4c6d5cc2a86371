import pytest

from triage.compiler.pass_dumps import read_dumps


@pytest.mark.parametrize(
    ("header", "options"),
    [("PadPass Failed: gpu-pad{a=1 b={2}}", "{a=1 b={2}}"), ("PadPass Failed (gpu-pad)", "")],
)
def test_headers_of_new_and_old_releases(header, options):
    output = (
        "// -----// IR Dump Before CSE (cse) ('builtin.module' operation) //----- //\n"
        "module {\n  func.func @f() {\n  }\n}\n\na.mlir:1:1: error: no\n"
        f"// -----// IR Dump After {header} ('func.func' operation: @f) //----- //\nmodule {{\n}}\n"
    )
    before, after = read_dumps(output)
    assert (before.name, before.failed, before.ir) == (
        "cse",
        False,
        "module {\n  func.func @f() {\n  }\n}\n",
    )
    assert (after.cls, after.name, after.options) == ("PadPass", "gpu-pad", options)
    assert (after.failed, after.anchor, after.symbol) == (True, "func.func", "f")
