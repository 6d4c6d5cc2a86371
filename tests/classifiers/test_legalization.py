"""A legalization failure is signed with the op at fault, and still matches what 0.1.0 stored."""

import pytest
from support import CPU

from triage.classifiers import Failure, classify
from triage.compiler.trial import NAME_FAILING_PASS, run_trial
from triage.frontends import load_case
from triage.system.process import Limits

TORCH = """\
!t = !torch.vtensor<[4,4],f32>
func.func @f(%a: !t) -> !t {{
  %int4 = torch.constant.int 4
  %none = torch.constant.none
  %list = torch.prim.ListConstruct %int4, %int4 : (!torch.int, !torch.int) -> !torch.list<int>
  %0 = torch.aten.tanh %a : !t -> !t
  %1 = {op}
  return %1 : !t
}}
"""
SCATTER = (
    "torch.aten.as_strided_scatter %0, %0, %list, %list, %none"
    " : !t, !t, !torch.list<int>, !torch.list<int>, !torch.none -> !t"
)
CUSTOM = 'torch.operator "mine.blur"(%0, %list) : (!t, !torch.list<int>) -> !t'
BUILTIN = (
    "func.func @f(%a: tensor<4xf32>) -> tensor<4xf32> {{\n%0 = {op}\nreturn %0 : tensor<4xf32>\n}}"
)
UNARY = "(tensor<4xf32>) -> tensor<4xf32>"
BLAMED_BY_0_1_0 = {
    "kind": "legalization",
    "signature": "legalization: failed to legalize operation 'torch.constant.int'",
    "message": "",
}


@pytest.fixture
def trial_of(tmp_path):
    def compile_text(text, *flags):
        (tmp_path / "in.mlir").write_text(text)
        return run_trial(load_case(str(tmp_path / "in.mlir"), (*CPU, *flags)), Limits(60))

    return compile_text


@pytest.mark.parametrize(
    ("text", "named"),
    [
        (TORCH.format(op=SCATTER), "'torch.aten.as_strided_scatter'"),
        (TORCH.format(op=CUSTOM), "'torch.operator' (mine.blur)"),
        (BUILTIN.format(op=f"stablehlo.custom_call @blur(%a) : {UNARY}"), "custom_call' (blur)"),
        (
            BUILTIN.format(
                op='"tosa.custom"(%a) {operator_name = "blur", domain_name = "mine", '
                f'implementation_attrs = ""}} : {UNARY}'
            ),
            "'tosa.custom' (blur)",
        ),
    ],
)
def test_the_op_at_fault_is_named(trial_of, text, named):
    assert trial_of(text).failure.signature.endswith(named)


def test_the_location_is_the_op_s_and_the_message_the_compiler_s(trial_of):
    trial = trial_of(TORCH.format(op=SCATTER))
    assert trial.failure.location.line == 7
    assert trial.failure.message == trial.outcome.output.splitlines()[0]


def test_a_dump_in_the_output_saves_the_second_compile(trial_of):
    trial = trial_of(TORCH.format(op=SCATTER), *NAME_FAILING_PASS)
    assert (trial.compiles, "as_strided_scatter" in trial.failure.signature) == (1, True)


def test_vaguer_signatures_match_but_do_not_join_two_bugs(trial_of):
    scatter, custom = (trial_of(TORCH.format(op=op)) for op in (SCATTER, CUSTOM))
    from_log = classify(scatter.outcome.output)
    stored = Failure.from_json(BLAMED_BY_0_1_0)
    assert "constant" not in from_log.signature
    for one, other in [(stored, scatter.failure), (from_log, scatter.failure), (stored, from_log)]:
        assert one.bug.matches(other.bug)
        assert other.bug.matches(one.bug)
    assert not scatter.failure.bug.matches(custom.failure.bug)
    exact = Failure.from_json({**BLAMED_BY_0_1_0, "tentative": False})
    assert not exact.bug.matches(scatter.failure.bug)
    assert Failure.from_json(scatter.failure.to_json()) == scatter.failure
