"""Parsing and printing lose nothing. The real `iree-opt` is the judge."""

import os
from pathlib import Path

import pytest
from support import SAMPLES, needs_shared, shared_cases

from triage.compiler.case import Case, Source
from triage.compiler.flags import Flags
from triage.compiler.printing import reprint
from triage.ir.aliases import expand_aliases
from triage.ir.parser import parse
from triage.ir.printer import print_module

EVERYTHING = ("--mlir-print-op-generic", "--mlir-print-debuginfo")

AWKWARD = r"""
#set = affine_set<(d0)[s0] : (d0 - s0 >= 0, d0 == 0)>
!pair = tuple<i32, (f32) -> f32>
#printed_on_several_lines = #util.composite<2xi8, [dense<0> : vector<1xi8>, dense<1> : vector<1xi8>]>
module @"odd $name" attributes {a.packed = #printed_on_several_lines, a.text = "}) \"quoted\" <{ // no comment \\", a.unit, "a.spaced key" = [#set, {x = 1 : i8}]} {
  func.func private @external(!pair) -> ((i32) -> i32)
  func.func @branches(%c: i1, %x: i32 loc("x"("a.py":1:2))) -> (i32, i1) {
    cf.br ^late
  ^early:
    %sum:2 = arith.addui_extended %later, %x : i32, i1
    return %sum#0, %sum#1 : i32, i1
  ^late:
    %later = arith.muli %x, %x : i32 loc(callsite("f" at fused["a.py":3:4, "b.py":5:6]))
    cf.cond_br %c, ^early, ^again(%later : i32)
  ^again(%y: i32):
    cf.br ^early
  }
  func.func @regions(%c: i1) -> tensor<2xf32> {
    %w = arith.constant dense_resource<blob> : tensor<2xf32>
    scf.if %c { scf.execute_region { scf.yield } }
    return %w : tensor<2xf32>
  }
  module {}
}
{-# dialect_resources: { builtin: { blob: "0x040000000000803F00000040" } } #-}
"""


def assert_round_trips(ir, toolchain, *flags):
    generic = reprint(Case(Source(ir), Flags(flags), toolchain), *EVERYTHING)
    module = parse(generic)
    as_read = print_module(module)
    copy, _ = module.copy()
    expand_aliases(copy)
    assert print_module(module) == as_read, "editing a copy changed the original"
    for text in (as_read, print_module(copy)):
        assert reprint(Case(Source(text), Flags(flags), toolchain), *EVERYTHING) == generic


def test_awkward_ir(toolchain):
    assert_round_trips(AWKWARD, toolchain)


@pytest.mark.parametrize("path", sorted(SAMPLES.glob("*.mlir")), ids=lambda path: path.stem)
def test_samples(path, toolchain):
    assert_round_trips(path, toolchain)


@needs_shared
@pytest.mark.parametrize(("path", "labels"), shared_cases())
def test_shared_cases(path, labels, toolchain):
    assert_round_trips(path, toolchain)


@pytest.mark.skipif(not os.environ.get("IREE_SOURCE"), reason="IREE_SOURCE names no checkout")
def test_irees_own_test_suite(toolchain):
    """Every part of every file that this release can read, and can read back itself."""
    checked, lost = 0, []
    for path in sorted(Path(os.environ["IREE_SOURCE"]).rglob("*.mlir")):
        case = Case(
            Source(path), Flags(("--split-input-file", "--allow-unregistered-dialect")), toolchain
        )
        generic = reprint(case, *EVERYTHING)
        if generic is None:
            continue
        parts = [part for part in generic.split("// -----\n") if part.strip()]
        modules = [parse(part) for part in parts]
        for module in modules[::2]:
            expand_aliases(module)
        ours = "// -----\n".join(map(print_module, modules))
        theirs, ours = (
            reprint(Case(Source(t), Flags(case.flags), toolchain), *EVERYTHING)
            for t in (generic, ours)
        )
        checked += len(parts) if theirs is not None else 0
        if theirs is not None and ours != theirs:
            lost.append(path.name)
    print(f"{checked} modules")
    assert checked > 0
    assert lost == []


def test_a_resource_goes_with_its_last_use(toolchain):
    module = parse(reprint(Case(Source(AWKWARD), Flags(), toolchain), *EVERYTHING))
    assert "0x04000000" in print_module(module)
    next(op for op in module.walk() if op.get("sym_name") == '"regions"').erase()
    assert "0x04000000" not in print_module(module)
