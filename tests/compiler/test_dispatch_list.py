from dataclasses import replace

import pytest
from support import CPU, SAMPLES

from triage.compiler.blame import SourceOp
from triage.compiler.case import Case, Source
from triage.compiler.dispatch_changes import compare_summaries, explain_change
from triage.compiler.dispatch_list import Dispatch, SourceIndex, list_dispatches
from triage.compiler.dispatch_pairs import added_and_removed, pair_dispatches
from triage.compiler.flags import Flags
from triage.ir.outline import read_outline
from triage.ir.syntax import without_locations
from triage.system.process import Limits

FUSE_PADDING = "--iree-dispatch-creation-enable-fuse-padding-into-linalg-consumer-ops"
ONE_DISPATCH = (
    "--iree-preprocessing-pass-pipeline="
    "builtin.module(util.func(iree-preprocessing-make-single-dispatch))"
)
LAYER = """
  %pad{n} = tensor.pad %x{n} low[0, 1, 1, 0] high[0, 1, 1, 0] {{
  ^bb0(%a: index, %b: index, %c: index, %d: index):
    tensor.yield %zero : f32
  }} : tensor<1x8x8x4xf32> to tensor<1x10x10x4xf32>
  %y{n} = linalg.conv_2d_nhwc_hwcf ins(%pad{n}, %w : tensor<1x10x10x4xf32>, tensor<3x3x4x4xf32>)
    outs(%zeros : tensor<1x8x8x4xf32>) -> tensor<1x8x8x4xf32>"""
TWO_LAYERS = f"""func.func @f(%x0: tensor<1x8x8x4xf32>, %x1: tensor<1x8x8x4xf32>,
    %w: tensor<3x3x4x4xf32>) -> (tensor<1x8x8x4xf32>, tensor<1x8x8x4xf32>) {{
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<1x8x8x4xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<1x8x8x4xf32>) -> tensor<1x8x8x4xf32>\
{LAYER.format(n=0)}{LAYER.format(n=1)}
  return %y0, %y1 : tensor<1x8x8x4xf32>, tensor<1x8x8x4xf32>
}}"""


def dispatch(summary, root, *fused, in_initializer=False):
    return Dispatch(f"f_dispatch_0_{summary}", "f_dispatch_0", root, fused, in_initializer)


def index_of(*origins):
    return SourceIndex(
        {each: (SourceOp(None, each.rstrip("12"), "f.mlir", 1),) for each in origins}
    )


def test_layers_that_share_a_kernel_keep_their_own_ops(toolchain):
    case = Case(Source(TWO_LAYERS), Flags(CPU), toolchain)
    plain, index = list_dispatches(case, Limits()), SourceIndex.of(case)
    fused = list_dispatches(case.adding(FUSE_PADDING), Limits())
    assert fused[0].name == fused[1].name
    assert [[op.line for op in index.source_of([each])] for each in fused] == [[10, 6], [16, 12]]
    assert [(len(p.before), len(p.after)) for p in pair_dispatches(fused, plain)] == [(1, 2)] * 2
    change = explain_change(fused, plain, index)
    assert [each.source[0].line for each in change.added] == [6, 12] and not change.removed
    assert change.sentences == (
        "tensor.pad (input.mlir:6) is no longer fused into linalg.conv_2d_nhwc_hwcf "
        "(input.mlir:10), and 1 more like it",
    )


def test_a_function_forced_into_one_dispatch_is_known_by_its_main_op(toolchain):
    case = Case(Source(SAMPLES / "matrix/padded_conv_3x3.mlir"), Flags(CPU), toolchain)
    listed = list_dispatches(case.adding(ONE_DISPATCH), Limits())
    ops = [op.op for op in SourceIndex.of(case).source_of(listed)]
    assert ops == ["linalg.conv_2d_nhwc_fhwc", "tensor.pad"]
    assert list_dispatches(replace(case, ir=Source("not IR")), Limits()) is None


def test_a_renamed_dispatch_is_neither_added_nor_removed():
    before = [dispatch("generic_8_f32", "sum"), dispatch("matmul_8x8_f32", "dot")]
    encoding = dispatch("encode_8x8_f32", "dot")
    after = [dispatch("reduction_8_f32", "sum"), encoding, dispatch("matmul_like_8x8_f32", "dot")]
    assert added_and_removed(before, after) == ([encoding], [])
    assert added_and_removed(after, before) == ([], [encoding])


@pytest.mark.parametrize(
    ("after", "said"),
    [
        ([dispatch("matmul_8", "dot", "exp")], "exp (f.mlir:1) is now fused into dot (f.mlir:1)"),
        ([dispatch("matmul_8", "dot")], "exp (f.mlir:1) no longer has a dispatch of its own (map)"),
        (
            [dispatch("matmul_8", "dot"), dispatch("unpack_8", "dot"), dispatch("map_8", "exp")],
            "dot (f.mlir:1) now takes 2 dispatches instead of 1 (unpack)",
        ),
        (
            [
                dispatch("transpose_8", "dot", in_initializer=True),
                dispatch("matmul_8", "dot"),
                dispatch("map_8", "exp"),
            ],
            "dot (f.mlir:1) now has a dispatch in an initializer (transpose)",
        ),
    ],
)
def test_each_kind_of_change_has_its_sentence(after, said):
    before = [dispatch("matmul_8", "dot"), dispatch("map_8", "exp")]
    assert explain_change(before, after, index_of("dot", "exp")).sentences == (said,)


def test_an_op_that_is_still_fused_is_not_said_to_have_left():
    before = [dispatch("matmul_8", "dot", "exp")]
    change = explain_change(before, [*before, dispatch("map_8", "exp")], index_of("dot", "exp"))
    assert change.sentences == ("exp (f.mlir:1) now has a dispatch of its own (map)",)


def test_the_lines_of_a_changed_input_are_not_trusted():
    before = [dispatch("matmul_8", "exp"), dispatch("sort_8", "dot")]
    change = compare_summaries(before, [dispatch("matmul_8", "dot")], index_of("dot", "exp"))
    assert [(each.name, each.source) for each in change.removed] == [("f_dispatch_0_sort_8", ())]
    assert not change.added


PRINTED = """#loc = loc("a.mlir":1:1)
func.func @f(%arg0: i1 loc("a (1).mlir":1:14)) {
  scf.if %arg0 {
    %0:2 = "my.op"() : () -> (i1, i1) loc(#loc1)
  } else {
  } loc(unknown)
} loc(#loc)
#loc1 = loc(callsite("a.mlir":2:3 at #loc))
"""


def test_an_outline_has_each_op_with_its_own_location():
    assert [(op.name, op.location) for op in read_outline(PRINTED.splitlines()).walk()][1:] == [
        ("func.func", 'loc("a.mlir":1:1)'),
        ("scf.if", "loc(unknown)"),
        ("my.op", 'loc(callsite("a.mlir":2:3 at "a.mlir":1:1))'),
    ]


def test_printed_locations_are_removed_but_not_those_of_messages():
    assert without_locations(PRINTED).startswith("func.func @f(%arg0: i1) {\n")
    assert "loc" not in without_locations(PRINTED)
    assert without_locations('a:1:1: error: loc("node"): bad') == 'a:1:1: error: loc("node"): bad'
