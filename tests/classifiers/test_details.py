import json

import pytest
from support import SAMPLES, triage

from triage.classifiers import classify
from triage.classifiers.details import details_of


def details(output, status=1):
    return [tuple(each) for each in details_of(classify(output, status), output)]


def checked(sample):
    document = json.loads(triage("check", SAMPLES / sample, "--json").stdout)
    return [(each["label"], each["text"]) for each in document["details"]]


def test_the_ops_between_the_casts_are_named_with_their_shares():
    found = checked("distribution.mlir")
    ops = [text.partition(" ")[0] for label, text in found if label == "op"]
    assert ops == ["vector.broadcast", "vector.contract"]
    assert found[1][0] == "layout" and found[1][1].endswith("in each thread")


def test_a_dominance_error_has_its_use_and_its_definition():
    (_, use), (_, definition) = checked("dominance.mlir")
    assert use.startswith("operand #0 of ") and use.endswith("dominance.mlir:17:12")
    assert "op in the same block" in definition and "dominance.mlir:" in definition


def test_a_back_end_failure_has_its_function_and_its_pass():
    found = dict(checked("amdgpu-backend.mlir"))
    assert found["function"] == "frame_loudness_dispatch_0_reduction_Dx385_f16xf32"
    assert "Instruction Selection" in found["llvm pass"]


def test_global_isel_is_known_by_its_words():
    output = "LLVM ERROR: unable to legalize instruction: G_ADD (in function: f$async_0)\n"
    assert details(output) == [("function", "f$async_0"), ("llvm pass", "Legalizer")]


def test_the_pass_of_another_thread_is_not_taken():
    output = (
        "LLVM ERROR: Cannot select: t1: f32 = Constant<-1>\nIn function: one\nStack dump:\n"
        "1.\tRunning pass 'Greedy Register Allocator' on function '@other'\n"
    )
    assert details(output, -6) == [("function", "one")]


def test_only_the_failing_functions_layouts_are_its_anchors():
    def dump(name, tile):
        return (
            f"// -----// IR Dump Before Distribute (distribute) //----- //\nfunc.func @{name}() {{\n"
            f"  %1 = iree_vector_ext.to_layout %0 to layout(#iree_vector_ext.nested_layout<{tile}>)"
            " : vector<4xf32>\n}\n"
        )

    error = (
        "a.mlir:1:1: error: 'func.func' op failed to distribute\n"
        'a.mlir:1:1: note: see current operation: \n"func.func"() <{sym_name = "f"}> ({\n'
        "}) : () -> ()\n"
    )
    output = dump("f", "batch_tile = [4]") + dump("g", "batch_tile = [2]") + error
    assert details(output) == [("anchor", "vector<4xf32> has nested_layout<batch_tile = [4]>")]


@pytest.mark.parametrize(
    "rest", ["", '\na:1:1: note: see current operation: "func.func"() ({\n  %0 = "a.b"() : (vec']
)
def test_an_output_that_is_cut_short_has_no_details(rest):
    assert details(f"a:1:1: error: 'func.func' op failed to distribute{rest}") == []
