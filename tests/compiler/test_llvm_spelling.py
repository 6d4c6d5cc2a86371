"""Respelling LLVM IR for an older LLVM must keep what it means."""

import struct
import subprocess

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from llvm_tools import LLC, needs_llvm

from triage.compiler.llvm.float_literals import floats_as_bits
from triage.compiler.llvm.spelling import is_refusal, respelled


@pytest.mark.parametrize(
    ("new", "old"),
    [
        ("fmul float %x.1, 1.000000e-01", "fmul float %x.1, 0x3FB99999A0000000"),
        ("double 1.000000e-01", "double 0x3FB999999999999A"),
        ("splat (half -1.439210e-01)", "splat (half 0xHB09B)"),
        ("bfloat 1.435550e-01", "bfloat 0xR3E13"),
        ("float -0.000000e+00", "float 0x8000000000000000"),
        ("float f0x3E130000", "float 0x3FC2600000000000"),
        ("float f0x00000001", "float 0x36A0000000000000"),
        ("phi half [ -inf, %a ], [ +qnan, %b ]", "phi half [ 0xHFC00, %a ], [ 0xH7E00, %b ]"),
        ("float +snan(0x1)", "float 0x7FF0000020000000"),
        ("double -nan(0xAE98)", "double 0xFFF800000000AE98"),
        ("call double @half(float %double, float +inf)", None),
        ('float %x ; 1.5\n!0 = !{!"float 1.5"}\nbb.1.2:', "the same"),
        ("float 0x3FB99999A0000000, fp128 +inf", "the same"),
    ],
)
def test_float_literals(new, old):
    expected = {"the same": new, None: new.replace("+inf", "0x7FF0000000000000")}.get(old, old)
    assert floats_as_bits(new) == expected


@given(st.floats(width=32, allow_nan=False, allow_infinity=False))
def test_every_float_keeps_its_value(value):
    bits = struct.pack(">f", value).hex()
    decimal = np.format_float_scientific(np.float32(value), trim="0")
    expected = f"float 0x{struct.pack('>d', value).hex().upper()}"
    assert floats_as_bits(f"float f0x{bits}") == floats_as_bits(f"float {decimal}") == expected


@pytest.mark.parametrize(
    ("new", "old"),
    [
        ('target triple = "amdgpu9.0a-amd-amdhsa"', 'target triple = "amdgcn-amd-amdhsa"'),
        ("{ nounwind memory(errnomem: write) }", "{ nounwind }"),
        ('@"a captures(none)"(ptr captures(none))', '@"a captures(none)"(ptr nocapture)'),
        ("icmp samesign ult", "icmp ult"),
        (
            "denormal_fpenv(dynamic, float: preservesign|ieee)",
            '"denormal-fp-math"="dynamic,dynamic" "denormal-fp-math-f32"="preserve-sign,ieee"',
        ),
        (
            "call void @llvm.lifetime.end.p5(ptr addrspace(5) %a)",
            "call void @llvm.lifetime.end.p5(i64 -1, ptr addrspace(5) %a)",
        ),
        (
            "call void @llvm.masked.store.v2f32.p0(<2 x float> %v, ptr align 4 %p, <2 x i1> %m)",
            "call void @llvm.masked.store.v2f32.p0(<2 x float> %v, ptr %p, i32 4, <2 x i1> %m)",
        ),
    ],
)
def test_a_complaint_selects_a_respelling_that_is_made_only_once(new, old):
    refusal = f"llc: error: repro.ll:1:1: error: expected something\n{new}"
    assert is_refusal(refusal) and respelled(new, refusal) == old
    assert respelled(old, refusal) is None


def test_an_unknown_instruction_is_left_alone():
    module = "%x = frobnicate i32 %y\n%z = icmp samesign ult i32 %x, %y"
    assert respelled(module, "repro.ll:1:6: error: expected opcode\n%x = frobnicate") is None


MAKE_BUFFER = "ptr addrspace(7) @llvm.amdgcn.make.buffer.rsrc.p7.p1.i32"
NEW_KERNEL = f"""\
target triple = "amdgpu9.42-amd-amdhsa"
define amdgpu_kernel void @kernel(ptr addrspace(1) %0, i32 %1) #0 {{
  %3 = call {MAKE_BUFFER}(ptr addrspace(1) %0, i16 0, i32 %1, i32 159744)
  %4 = call {MAKE_BUFFER}(ptr addrspace(1) %0, i16 0, i32 -2, i32 159744)
  %5 = load float, ptr addrspace(7) %3
  %6 = fmul float %5, 1.000000e-01
  store float %6, ptr addrspace(7) %4
  ret void
}}
declare {MAKE_BUFFER}(ptr addrspace(1) readnone, i16, i32, i32)
attributes #0 = {{ denormal_fpenv(dynamic) "uniform-work-group-size" }}
"""


@needs_llvm
def test_a_packaged_llc_compiles_the_respelled_kernel(tmp_path):
    module = NEW_KERNEL
    while True:
        (tmp_path / "repro.ll").write_text(module)
        command = [LLC.path, "-mcpu=gfx942", "repro.ll", "-o", "-"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        if not is_refusal(done.stderr):
            break
        module = respelled(module, done.stderr)
        assert module, done.stderr
    assert "buffer_store_dword" in done.stdout and "0x3dcccccd" in done.stdout
