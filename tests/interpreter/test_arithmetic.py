"""The interpreter's scalar ops against Python's own integers and floats. No process is started."""

import math
import operator

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from triage.dialects.undefined import Hazard
from triage.interpreter import EndlessLoop, LoadedProgram, Machine
from triage.interpreter.attributes import AffineMap, read_constant
from triage.interpreter.values import from_bits, to_bits, wrapped
from triage.ir.parser import parse
from triage.numerics.rounding import Rounding


def evaluate(name, inputs, types, result, properties=""):
    names = [f"%a{at}" for at in range(len(types))]
    module = parse(f""""builtin.module"() ({{
      "util.func"() <{{sym_name = "f"}}> ({{
      ^bb0({", ".join(f"{n}: {t}" for n, t in zip(names, types, strict=True))}):
        %r = "{name}"({", ".join(names)}) {properties} : ({", ".join(types)}) -> {result}
        "util.return"(%r) : ({result}) -> ()
      }}) : () -> ()
    }}) : () -> ()""")
    machine = Machine(LoadedProgram(module, None, None), Rounding())
    return machine.evaluate("f", inputs)[0], {each.hazard for each in machine.undefined}


def truncated(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


INTEGER_OPS = {
    **{"addi": operator.add, "subi": operator.sub, "muli": operator.mul, "xori": operator.xor},
    **{"divsi": truncated, "remsi": lambda a, b: a - b * truncated(a, b), "maxsi": max},
    **{"floordivsi": operator.floordiv, "ceildivsi": lambda a, b: -(-a // b), "minui": min},
    **{"divui": operator.floordiv, "remui": operator.mod, "ceildivui": lambda a, b: -(-a // b)},
    **{"shli": operator.lshift, "shrsi": operator.rshift, "shrui": operator.rshift},
}


@pytest.mark.parametrize("name", INTEGER_OPS)
@given(st.sampled_from([4, 8, 32, 64]), st.integers(0, 2**64), st.integers(0, 2**64), st.booleans())
def test_integers_wrap_in_their_own_width(name, width, a, b, is_small):
    type, bits = f"i{width}", [a % 2**width, b % (width if is_small else 2**width)]
    signed = [n - (n >> (width - 1) << width) for n in bits]
    inputs = [wrapped(np.array(n), type) for n in signed]
    result, hazards = evaluate(f"arith.{name}", inputs, [type] * 2, type)
    if ("div" in name or "rem" in name) and bits[1] == 0:
        assert hazards == {Hazard.DIVISOR}
    elif name.startswith("sh") and bits[1] >= width:
        assert hazards == {Hazard.SHIFT}
    else:
        expected = INTEGER_OPS[name](*(bits if name.endswith("ui") else signed))
        assert not hazards and (int(result) - expected) % 2**width == 0


@pytest.mark.parametrize(
    ("name", "number", "expected"),
    [
        *[
            ("fptoui", 200.9, -56),
            ("fptoui", -0.9, 0),
            ("fptoui", 256.0, None),
            ("fptoui", -1.0, None),
        ],
        *[("fptosi", -128.9, -128), ("fptosi", 128.0, None), ("fptosi", math.nan, None)],
    ],
)
def test_a_conversion_is_undefined_only_outside_its_own_range(name, number, expected):
    result, hazards = evaluate(f"arith.{name}", [np.float32(number)], ["f32"], "i8")
    assert (None if hazards else result) == expected


@pytest.mark.parametrize("predicate", range(16))
def test_float_predicates(predicate):
    name = "false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true".split()[predicate]  # noqa: SIM905
    left = np.array([1, 2, 3, math.nan])
    result, _ = evaluate(
        "arith.cmpf",
        [left, np.array(2.0)],
        ["f32"] * 2,
        "i1",
        f"<{{predicate = {predicate} : i64}}>",
    )
    compare = getattr(operator, name[1:], lambda a, b: name in ("ord", "true"))
    assert result.tolist() == [*(compare(n, 2) for n in (1, 2, 3)), name[0] in "ut"]


@given(st.floats(-7, 7))
def test_erf(x):
    assert evaluate("math.erf", [np.array(x)], ["f32"], "f32")[0] == pytest.approx(
        math.erf(x), rel=1e-9, abs=1e-300
    )


@given(st.integers(-50, 50), st.integers(-50, 50))
def test_affine_expressions(a, b):
    map = AffineMap(
        "affine_map<(d0)[s0] -> (-d0 + s0 * 2 - 1, (d0 + 3) mod 4, d0 ceildiv 3 - s0 floordiv 2)>"
    )
    assert map([a, b]) == [-a + b * 2 - 1, (a + 3) % 4, math.ceil(a / 3) - b // 2]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("dense<[[1, -2]]> : tensor<1x2xi4>", [[1, -2]]),
        ("dense<255> : tensor<2xui8>", [-1, -1]),
        ("dense<[true, false]> : tensor<2xi1>", [True, False]),
        ('dense<"0x803F00C0"> : tensor<2xbf16>', [1, -2]),
        ("dense<(1.0,-2.0)> : tensor<1xcomplex<f32>>", [1 - 2j]),
        ("0xFC00 : f16", -math.inf),
        ("dense<> : tensor<0xf32>", []),
    ],
)
def test_constants(text, expected):
    assert read_constant(text, None).tolist() == expected


@given(st.sampled_from(["i2", "i4", "i16", "f16"]), st.binary(min_size=8, max_size=8))
def test_bits_round_trip(type, raw):
    elements = from_bits(np.frombuffer(raw, np.uint8), type, 64 // int(type[1:]))
    assert to_bits(elements, type).tobytes() == raw


def test_a_while_loop_is_given_up_after_the_most_iterations():
    module = parse(""""builtin.module"() ({
      "util.func"() <{sym_name = "f"}> ({
      ^bb0(%goes_on: i1):
        "scf.while"() ({ "scf.condition"(%goes_on) : (i1) -> () }, { "scf.yield"() : () -> () }) : () -> ()
        "util.return"() : () -> ()
      }) : () -> ()
    }) : () -> ()""")
    machine = Machine(LoadedProgram(module, None, None), Rounding(), most_iterations=10)
    with pytest.raises(EndlessLoop):
        machine.evaluate("f", [wrapped(np.array(1), "i1")])
