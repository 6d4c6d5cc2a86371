"""Lists of numbers are found in every spelling, and stand-ins keep their form."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import SAMPLES

from triage.bundle.privacy import (
    scrub,
    without_comments,
    without_quoted_comments,
    without_run_values,
    without_script_comments,
    without_weights,
)
from triage.compiler.case import Case, Source
from triage.compiler.flags import Flags
from triage.compiler.loading import load
from triage.dialects.data import data_in
from triage.ir.literals import find_literals
from triage.ir.parser import parse
from triage.ir.printer import print_module

TYPES = {"f16": "<f2", "f32": "<f4", "f64": "<f8", "i8": "i1", "i32": "<i4", "si64": "<i8"}


@pytest.mark.parametrize(
    ("text", "element", "count"),
    [
        ("dense<[[1.5e-01, -2.0], [0x7F800000, 4.5]]> : tensor<2x2xf32>", "f32", 4),
        ("dense<[(1.5,2.5), (3.5,4.5)]> : tensor<2xcomplex<f32>>", "f32", 4),
        ("dense<[-100, 37]> : tensor<2xi8>", "i8", 2),
        ('dense<"0x0000C03F00002040"> : tensor<2xf32>', "f32", 2),
        ("{torch.onnx.coefficients = [1.5 : f32, 2.5 : f32, 9.0 : f32]}", "f32", 3),
        ("sparse<[[0, 0], [1, 2]], [1.5, 2.5]> : tensor<3x4xf32>", "f32", 2),
        ('dense_resource<w> : tensor<2xf16> {-# w: "0x04000000003E0041" #-}', "f16", 2),
        ("!quant.uniform<i8:f32:0, {0.25:3, 0.75:-1}>", "", 2),
        ("<float[1,3] w = {1.5,-2,3.25}>", "float", 3),
        ("[2 x float] [float 1.5e+00, float 0x3FB99999A0000000]", "", 2),
        ("cut short: dense<[1.5, 2.5, 3.", "", 3),
    ],
)
def test_weights_are_found_in_every_form(text, element, count):
    found = [each for each in find_literals(text) if each.may_be_data]
    assert [(each.element, len(each.elements)) for each in found] == [(element, count)]
    assert "…" in without_weights(text) and without_weights(text, posted=text) == text


@pytest.mark.parametrize(
    "text",
    [
        "strides = dense<[16, 32]> : vector<2xi64>, permutation = [0, 3, 1, 2]",
        f"dense<{list(range(64))}> : vector<64xi32>",
        "tile_sizes = [[1, 32, 48, 0, 0, 0], [1, 8, 16, 0, 0, 0], [0, 0, 0, 3, 3, 16]]",
        'swizzle = [["CrossThread", 16 : i16, 1 : i8]]',
        "dense<1.25> : tensor<64xf32>",
        "fixed in 3.10.0, 3.11.0 @ 3ff5e7a1c2d94b6f8e0a1b2c3d4e5f6a7b8c9d0e",
        "--input=2xf32=1.5,2.5,3.5",
    ],
)
def test_settings_are_left_alone(text):
    assert without_weights(text) == text


@given(st.sampled_from(list(TYPES)), st.integers(17, 200), st.booleans(), st.data())
def test_stand_ins_replace_just_their_stretch(element, count, is_hex, data):
    numbers = np.random.default_rng(count).integers(20, 120, count).astype(TYPES[element])
    spelled = f'"0x{numbers.tobytes().hex().upper()}"' if is_hex else str(numbers.tolist())
    text = f"%c = constant dense<{spelled}> : tensor<{count}x{element}>"
    (literal,) = find_literals(text)
    start = data.draw(st.integers(0, count))
    stop = data.draw(st.integers(start, count))
    new = literal.with_stand_ins([range(start, stop)])
    numbers[start:stop] = np.arange(start, stop) % 7 + 1
    got = np.frombuffer(bytes.fromhex(new), numbers.dtype) if is_hex else new.split(", ")
    assert np.array_equal(np.array(got, float), numbers)
    (whole,) = find_literals(text.replace(literal.text, literal.with_stand_ins([range(count)])))
    assert literal.may_be_data and whole.has_only_stand_ins and not whole.may_be_data


def test_only_the_comments_that_a_test_reads_stay():
    kept = [
        "// RUN: iree-opt %s | FileCheck %s --check-prefixes=GPU",
        "// CHECK-NEXT: return",
        "// GPU-LABEL: @f",
        "// expected-error@+1 {{no}}",
        "// -----",
        '%s = "op"() {url = "https://x // y"}',
    ]
    text = "\n".join([*kept, "// NOTE: ours", "return %0// mine"])
    assert without_comments(text).split("\n") == [*kept, "", "return %0"]
    output = 'see https://a.b/c and x//y.mlir\n  %0 = op "a" // mine\n  ^'
    assert without_quoted_comments(output) == output.replace(" // mine", "")
    script = '#!/bin/sh\n# mine\ngrep "a #b" ${#1} # mine'
    assert without_script_comments(script) == '#!/bin/sh\n\ngrep "a #b" ${#1}'


def test_a_run_s_messages_lose_their_values_and_keep_their_types():
    text = (
        "2 of 4 elements differ, by up to 77.5: at [1], expected -77.25 and got nan\n"
        "element at index 1 (77.1) does not match the expected (77.2)\n"
        "2x2xf32=[77 77]\n[77 77]\n--input=77\n--input=4xf32=@input-0.bin"
    )
    hidden = without_run_values(text)
    assert "77" not in hidden and "2x2xf32=…" in hidden and "@input-0.bin" in hidden


def test_no_folder_stays_in_a_location_or_in_embedded_bytecode():
    assert scrub('loc("/mnt/far/away/tune.py":3:1)') == 'loc("tune.py":3:1)'
    assert without_script_comments("true;# mine") == "true;"
    bytecode = b"ML\xefR\x0d\0/mnt/far/spec.mlir\0" + bytes(range(40, 90))
    text = f'dense<"0x{bytecode.hex().upper()}"> : vector<{len(bytecode)}xi8>'
    assert without_weights(text) == text
    assert scrub(text) == text.replace(b"/mnt/far/".hex().upper(), "5F" * 9)


@pytest.mark.parametrize(
    ("values", "element", "is_data"),
    [
        ("[-1, 768]", "i64", False),
        ("[0, 9223372036854775807]", "i64", False),
        ("[31337, 31350]", "i64", True),
        ("[-100, 37]", "i8", True),
        ("[1.0, 0.6]", "f32", False),
        ("[1.25, 0.6]", "f32", True),
    ],
)
def test_what_may_be_a_setting_is_one_only_if_it_looks_so(values, element, is_data):
    type = f"tensor<2x{element}>"
    text = f""""builtin.module"() ({{
      %c = "arith.constant"() <{{value = dense<{values}> : {type}}}> : () -> {type}
      %r = "unknown.op"(%c) : ({type}) -> tensor<?x768xf32>
    }}) : () -> ()"""
    assert bool(data_in(parse(text), text)) == is_data


@pytest.mark.parametrize("name", ["distribution", "segfault-other", "dominance"])
def test_a_program_without_weights_has_no_data(name, toolchain):
    module = load(Case(Source(SAMPLES / f"{name}.mlir"), Flags(), toolchain))
    assert data_in(module, print_module(module)) == []


@pytest.mark.parametrize(
    ("text", "strictness"),
    [
        ("dense<[1.0, 2.0, 3.0]> : tensor<3xf32>", 0),
        ("dense<[100, 224]> : tensor<2xi64>", 1),
        ("mask = [9, 3, 14, 0, 5, 11, 2, 16, 8, 1, 13, 4, 15, 7, 10, 6, 12]", 2),
        ("dense<[1.0, 1.0, 0.5, 0.5]> : tensor<4xf32>", 3),
        ("dense<[0.25, -1.75]> : tensor<2xf32>", 4),
    ],
)
def test_each_test_for_data_passes_less_than_the_one_before(text, strictness):
    (literal,) = find_literals(text)
    answers = [
        literal.may_reveal_data,
        literal.may_be_data,
        literal.may_be_data_in_mlir,
        literal.may_be_weights,
    ]
    assert answers == [True] * strictness + [False] * (4 - strictness)
