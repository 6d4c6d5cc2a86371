"""Reducers on executables, where the layout must follow although the verifier does not ask."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import SAMPLES

from triage.commands.reduce.search.candidate import Candidate
from triage.compiler.case import Case, Source
from triage.compiler.flags import Flags
from triage.compiler.loading import load
from triage.compiler.printing import verify
from triage.dialects.iree import PUSH_CONSTANT, SUBSPAN
from triage.ir.structure import functions
from triage.reducers import (
    REDUCERS,
    attributes,
    bindings,
    cut_ops,
    drop_symbols,
    push_constants,
    replace_values,
    shapes,
    store_directly,
    target,
)
from triage.reducers.edit import Context, Edit, apply_edits
from triage.reducers.rewrites.dispatch_io import export_of, integer_attribute, layout_of, ops_named

ROW_SUM = (SAMPLES / "amdgpu-backend.mlir").read_text()
MATMUL = (SAMPLES / "distribution.mlir").read_text()
KERNEL = (SAMPLES / "loop-carried.mlir").read_text()


def test_push_constant_arithmetic_becomes_one_load(candidates):
    merged = candidates(push_constants.REDUCER, ROW_SUM, may_rewrite=True)[0]
    assert merged.count("hal.interface.constant.load") == 1
    assert "constants = 1," in merged and "ordinal(0) : index" in merged
    assert "arith.shli" not in merged and "util.assume.int" not in merged
    assert "workgroup_count_from_slice()" in merged


def test_a_pure_cut_keeps_what_is_known_about_sizes(candidates):
    (text,) = candidates(push_constants.REDUCER, ROW_SUM)
    assert "arith.shli" not in text
    for kept in ("util.assume.int", "workload.ordinal"):
        assert text.count(kept) == ROW_SUM.count(kept) > 0


def test_a_cut_stores_to_a_binding_that_the_layout_has(candidates):
    texts = candidates(cut_ops.REDUCER, MATMUL, may_rewrite=True)
    assert texts
    for text in texts:
        layout = re.search(r"bindings = \[(.*?)\](?:, flags = \w+)?>", text)[1]
        used = sorted({int(n) for n in re.findall(r" binding\((\d+)\)", text)})
        assert used == list(range(layout.count("#hal.pipeline.binding")))
        assert "dispatch.tensor.store" in text


@pytest.mark.parametrize("reducer", [push_constants.REDUCER, replace_values.WITH_INPUTS])
def test_new_ops_have_no_properties_where_a_release_takes_none(reducer, toolchain):
    module = load(Case(Source(ROW_SUM), Flags(), toolchain))
    for op in module.walk():
        if op.name.startswith("hal."):  # as 3.5.0 prints them
            op.attributes, op.properties = dict(op.entries()), {}
    old = {op.id for op in module.walk()}
    versions = [apply_edits(module, [edit]) for edit in reducer.propose(module, Context())]
    new = [op for each in versions for op in each.walk() if op.id not in old]
    interface = [op for op in new if op.name.startswith("hal.")]
    assert interface and all(op.get("layout") and not op.properties for op in interface)


def test_a_merged_binding_becomes_writable_in_the_layout_too(candidates):
    texts = candidates(replace_values.WITH_INPUTS, MATMUL)
    merged = [text for text in texts if "readwrite" in text]
    assert merged and all("ReadOnly" not in text for text in merged)


def test_offsets_and_flags_go(candidates):
    texts = candidates(bindings.TIDY, MATMUL)
    assert any("Indirect" not in text for text in texts)
    assert any(text.count("offset(") < MATMUL.count("offset(") for text in texts)


def test_the_chip_and_its_limits_stay(candidates):
    limits = re.findall(
        r'arch = "\w+"|max_\w+ = (?:\d+|\[.*?\])|subgroup_size_choices = \[.*?\]', MATMUL
    )
    texts = candidates(target.OPTIONS, MATMUL) + candidates(target.LISTS, MATMUL)
    assert any("tuning_spec" not in text for text in texts)
    assert any("MFMA_F32_16x16x4_F32" not in text for text in texts)
    assert len(limits) > 4 and all(limit in text for text in texts for limit in limits)


def test_a_variant_can_go_but_an_export_never_without_its_function(candidates):
    start = MATMUL.index("  hal.executable.variant")
    variant = MATMUL[start : MATMUL.rindex("}")]
    texts = candidates(
        drop_symbols.REDUCER,
        MATMUL[:start] + variant + re.sub(r"@\w+", "@other", variant, count=1) + "}",
    )
    assert any(text.count("hal.executable.variant") == 1 for text in texts)
    assert all(text.count("hal.executable.export") == text.count("func.func") for text in texts)


def test_a_kernel_stores_an_earlier_value_directly(candidates):
    texts = candidates(store_directly.REDUCER, KERNEL, is_precise=True)
    assert any("memref<vector<4xi32>>" in text and "arith.sitofp" not in text for text in texts)


def test_a_configuration_is_never_left_stale(candidates, toolchain, tmp_path):
    from triage.compiler.case import OUTPUT_NAME, run_case
    from triage.system.process import Limits

    flags = ("--compile-from=executable-sources", "--compile-to=executable-configurations")
    run_case(Case(Source(MATMUL), Flags(flags), toolchain), Limits(), tmp_path)
    configured = (tmp_path / OUTPUT_NAME).read_text()
    assert "lowering_config" in configured
    assert candidates(shapes.SHRINK, configured) == candidates(shapes.DROP_AXES, configured) == []
    texts = candidates(cut_ops.REDUCER, configured) + candidates(
        attributes.REDUCER, configured, may_rewrite=True
    )
    assert any("translation_info" not in text for text in texts)
    assert all(("lowering_config" in text) == ("translation_info" in text) for text in texts)


@pytest.mark.parametrize(
    "name", ["amdgpu-backend", "distribution", "link", "loop-carried", "dominance"]
)
def test_any_run_of_edits_keeps_the_ir_valid_and_the_layout_whole(name, toolchain):
    start = load(Case(Source(SAMPLES / f"{name}.mlir"), Flags(), toolchain))

    @settings(max_examples=12)
    @given(st.randoms(use_true_random=False))
    def walk(random):
        best = Candidate(start)
        for reducer in random.sample(REDUCERS, 12):
            edits = [
                e
                for e in reducer.propose(best.module, Context(may_rewrite=True))
                if isinstance(e, Edit)
            ]
            if edits and reducer.name != "element-types":
                before = best.text
                after = Candidate(apply_edits(best.module, [random.choice(edits)]))
                assert Candidate(best.module).text == before
                best = after if after.improves_on(best) else best
        outcome = verify(Case(Source(best.text), Flags(), toolchain))
        assert outcome.succeeded, outcome.output
        for function in functions(best.module):
            if layout := layout_of(function):
                users = ops_named(function, SUBSPAN) + ops_named(function, PUSH_CONSTANT)
                assert {op.get("layout") for op in users} <= {export_of(function).get("layout")}
                assert all(
                    integer_attribute(op, "binding") < len(layout.bindings)
                    for op in ops_named(function, SUBSPAN)
                )
                assert all(
                    integer_attribute(op, "ordinal") < layout.constants
                    for op in ops_named(function, PUSH_CONSTANT)
                )

    walk()


def test_only_a_precise_failure_lets_sizes_become_static_and_never_one(candidates):
    assert candidates(shapes.MAKE_STATIC, ROW_SUM) == []
    (text,) = candidates(shapes.MAKE_STATIC, ROW_SUM, is_precise=True)
    assert "tensor<?" in ROW_SUM and "tensor<?" not in text and "tensor<16x" in text
