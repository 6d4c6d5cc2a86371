"""Checks inside a program become results, which the interpreter computes here."""

import pytest
from toy_runs import (
    built_of,
    no_process,  # noqa: F401 - a fixture
    square,
)

from triage.compiler.program import Program
from triage.ir.parser import parse
from triage.symptoms.running.call_under_test import CallUnderTest
from triage.symptoms.running.check_ops import self_tests
from triage.symptoms.running.reference_choice import choose_and_compare

ONE = "tensor<1xf32>"


def verdict_on(body):
    module = parse(f""""builtin.module"() ({{
      "func.func"() <{{function_type = () -> (), sym_name = "f"}}> ({{
        {body}
        "func.return"() : () -> ()
      }}) : () -> ()
    }}) : () -> ()""")
    (test,) = self_tests([Program(square().case, module, "f")])
    assert len(test.checks) == 1 and not test.unreachable
    call = CallUnderTest(built_of(test.program), ())
    return choose_and_compare(call, test.expectation(), None).verdict


def constant(name, value, type):
    return f'{name} = "arith.constant"() <{{value = {value} : {type}}}> : () -> {type}\n'


def check_x(op, number):
    return f'"check.{op}"(%x) <{{value = dense<{number}> : {ONE}}}> : ({ONE}) -> ()\n'


@pytest.mark.parametrize(
    ("op", "number", "verdict"),
    [
        ("expect_eq_const", "0.0", "agrees"),
        ("expect_eq_const", "-0.0", "differs"),
        ("expect_eq_const", "0.00001", "differs"),
        ("expect_almost_eq_const", "0.00001", "rounding"),
        ("expect_almost_eq_const", "0.001", "differs"),
    ],
)
def test_a_check_is_judged_by_its_own_tolerance(op, number, verdict):
    assert verdict_on(constant("%x", "dense<0.0>", ONE) + check_x(op, number)) == verdict


@pytest.mark.parametrize(
    ("start", "end", "verdict"), [(1, 2, "agrees"), (0, 2, "differs"), (5, 5, "agrees")]
)
def test_a_check_in_a_loop_must_hold_in_every_iteration(start, end, verdict):
    """It holds only where the index is 1, so a later iteration must not hide an earlier one."""
    bounds = zip(("%start", "%end", "%step"), (start, end, 1), strict=True)
    loop = f""""scf.for"(%start, %end, %step) ({{
      ^bb0(%i: i32):
        %number = "arith.sitofp"(%i) : (i32) -> f32
        %x = "tensor.from_elements"(%number) : (f32) -> {ONE}
        {check_x("expect_eq_const", "1.0")}
        "scf.yield"() : () -> ()
    }}) : (i32, i32, i32) -> ()"""
    assert verdict_on("".join(constant(*each, "i32") for each in bounds) + loop) == verdict
