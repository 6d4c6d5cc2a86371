import pytest
from support import HIP, SAMPLES

from triage.classifiers import Kind
from triage.commands.matrix.measure import ANY_INPUT, measure
from triage.compiler.case import Case, Source
from triage.compiler.flags import Flags
from triage.compiler.launch import Trust
from triage.compiler.toolchain import find_toolchain
from triage.compiler.trial import diagnose
from triage.frontends import load_case
from triage.symptoms.fails import Fails
from triage.system.process import Limits

LIMITS = Limits(seconds=60)


@pytest.mark.parametrize("calls", [0, 3])
def test_calls_are_counted_not_executables(ir, toolchain, calls):
    measured = measure(Case(Source(ir.matmuls(calls)), Flags(ir.quick), toolchain), Fails(), LIMITS)
    assert (measured.failure, measured.dispatches) == (None, calls)


def test_no_count_when_the_stream_phase_does_not_run(ir, toolchain):
    case = Case(Source(ir.matmuls(1)), Flags(ir.quick), toolchain).adding("--compile-to=flow")
    assert measure(case, Fails(), LIMITS).dispatches is None


@pytest.mark.parametrize("name", ["dominance", "distribution", "segfault"])
def test_the_failure_is_the_one_that_check_gives(name):
    case = load_case(SAMPLES / f"{name}.mlir")
    measured = measure(case, Fails(), LIMITS).with_file_renamed(ANY_INPUT, case.name).failure
    checked = diagnose(case, LIMITS).failure
    for field in ("kind", "signature", "pass_name", "location"):
        assert getattr(measured, field) == getattr(checked, field)


def test_one_compile_gives_the_failure_and_its_pass(ir, wrapper, tmp_path):
    counting = find_toolchain(wrapper(f"echo >> {tmp_path}/calls"))
    case = Case(
        Source(SAMPLES / "matrix" / "layer_norm_dynamic.mlir"),
        Flags((*HIP, ir.forced)),
        counting,
        trust=Trust.USER,
    )
    measured = measure(case, Fails(), LIMITS)
    assert "make-single-dispatch" in measured.failure.pass_name
    assert measured.excerpt.startswith(measured.failure.message)
    assert (tmp_path / "calls").read_text() == "\n"


def test_input_that_does_not_verify_is_not_a_compiler_bug(ir, toolchain):
    text = "func.func @f() -> i32 {\n%a = arith.addi %b, %b : i32\n%b = arith.constant 1 : i32\nreturn %a : i32\n}"
    assert (
        measure(Case(Source(text), Flags(ir.quick), toolchain), Fails(), LIMITS).failure.kind
        is Kind.INVALID_INPUT
    )


@pytest.mark.parametrize(
    "fault",
    [
        "*statistics-file=*) : > triage-statistics.json; kill -SEGV $$",
        "*after-failure*) echo '// -----// IR Dump After X Failed: x //----- //'; kill -SEGV $$",
        "*statistics-format*) set -- --no-such-flag",
    ],
)
def test_our_own_flags_never_make_a_finding(ir, wrapper, fault):
    """The released compiler does not break under these flags on demand, so a script does."""
    fragile = find_toolchain(wrapper(f'case "$*" in {fault};; esac'))
    assert (
        measure(Case(Source(ir.matmuls(1)), Flags(ir.quick), fragile), Fails(), LIMITS).failure
        is None
    )
