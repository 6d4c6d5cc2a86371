"""Each reducer on a program: the IR before and after."""

from triage.reducers import (
    attributes,
    bindings,
    compiler_passes,
    control_flow,
    cut_ops,
    delete_ops,
    drop_symbols,
    element_types,
    forward_operands,
    linalg_ops,
    merge_values,
    names,
    replace_values,
    simpler_ops,
    slice_back,
    splat_constants,
)

T = "tensor<4xf32>"
ID = "affine_map<(d0) -> (d0)>"


def func(arguments, body, results=T):
    return f"func.func @f({arguments}) -> ({results}) {{ {body} }}"


def chain(*ops):
    body = " ".join(f"%{i + 1} = math.{op} %{i} : {T}" for i, op in enumerate(ops))
    return func(f"%0: {T}", f"{body} return %{len(ops)} : {T}")


def generic(inputs, arguments, body):
    count = len(inputs.split(","))
    return (
        f"%r = linalg.generic {{indexing_maps = [{', '.join([ID] * (count + 1))}], "
        f'iterator_types = ["parallel"]}} ins({inputs} : {", ".join([T] * count)}) outs(%a : {T}) '
        f"{{ ^bb0({arguments}, %out: f32): {body} }} -> {T} return %r : {T}"
    )


def test_unused_symbols_go_and_used_ones_stay(candidates):
    ir = """
        util.global private @kept = 1 : i32
        util.global private @spare = 2 : i32
        util.func @f() -> i32 { %0 = util.global.load @kept : i32  util.return %0 : i32 }"""
    (only,) = candidates(drop_symbols.REDUCER, ir)
    assert "@spare" not in only and "util.global private @kept" in only


def test_slice_back_from_the_op_in_the_error(gives):
    before = chain("sin", "cos", "exp", "tan", "log")
    gives(slice_back.REDUCER, before, chain("tan"), focus="math.tan")
    gives(slice_back.REDUCER, before, chain("sin", "cos", "exp", "tan"), focus="math.tan")


def test_cutting_a_suffix_returns_what_fed_it(gives):
    gives(cut_ops.REDUCER, chain("sin", "cos"), chain("sin"))


def test_cutting_the_middle_keeps_both_sides(gives):
    after = f"%0 = math.sin %a : {T} %1 = math.exp %b : {T} return %1, %0 : {T}, {T}"
    gives(
        cut_ops.REDUCER, chain("sin", "cos", "exp"), func(f"%a: {T}, %b: {T}", after, f"{T}, {T}")
    )


def test_dropping_a_result_takes_its_ops_and_arguments(gives):
    before = f"%0 = math.sin %a : {T} %1 = math.exp %b : {T} return %0, %1 : {T}, {T}"
    gives(delete_ops.REDUCER, func(f"%a: {T}, %b: {T}", before, f"{T}, {T}"), chain("exp"))


def test_an_op_that_was_dead_already_survives_other_edits(candidates):
    ir = func(f"%a: {T}", f"%dead = math.tan %a : {T} %0 = math.sin %a : {T} return %0 : {T}")
    assert all("math.tan" in text for text in candidates(forward_operands.REDUCER, ir))
    assert any("math.tan" not in text for text in candidates(delete_ops.REDUCER, ir))


def test_forward_an_operand(gives):
    gives(forward_operands.REDUCER, chain("sin", "cos"), chain("cos"))


def test_data_is_never_replaced_with_an_empty_tensor(candidates):
    ir = func(
        "%x: f32",
        f"%e = tensor.empty() : {T} %0 = linalg.fill ins(%x : f32) outs(%e : {T}) -> {T} "
        f"%1 = math.sin %0 : {T} return %1 : {T}",
    )
    texts = candidates(forward_operands.REDUCER, ir) + candidates(merge_values.REDUCER, ir)
    assert texts and all("linalg.fill" in text for text in texts)


def test_a_value_becomes_an_argument(gives):
    gives(replace_values.WITH_INPUTS, chain("sin", "cos", "exp"), chain("exp"))


def test_a_called_function_keeps_its_signature(candidates):
    caller = f"func.func @g(%a: {T}) -> {T} {{ %0 = call @f(%a) : ({T}) -> {T} return %0 : {T} }}"
    assert candidates(replace_values.WITH_INPUTS, chain("sin", "cos") + caller) == []


def test_a_divisor_becomes_one_not_zero(gives):
    body = "%2 = arith.divsi %a, %1 : i32 return %2 : i32"
    before = func(
        "%a: i32", f"%0 = arith.muli %a, %a : i32 %1 = arith.addi %0, %a : i32 {body}", "i32"
    )
    gives(
        replace_values.WITH_CONSTANTS,
        before,
        func("%a: i32", f"%1 = arith.constant 1 : i32 {body}", "i32"),
    )


def test_arguments_of_one_type_merge(gives):
    before = func(f"%a: {T}, %b: {T}", f"%0 = arith.subf %a, %b : {T} return %0 : {T}")
    gives(
        merge_values.REDUCER,
        before,
        func(f"%a: {T}", f"%0 = arith.subf %a, %a : {T} return %0 : {T}"),
        may_rewrite=True,
    )


def test_unused_arguments_go_with_their_attributes(gives):
    body = f"return %b : {T}"
    before = func(f"%a: i1 {{x.one}}, %b: {T} {{x.two}}", body)
    gives(bindings.TIDY, before, func(f"%b: {T} {{x.two}}", body))


def test_linalg_body_becomes_a_copy(gives):
    before = generic(
        "%a", "%x: f32", "%0 = math.sin %x : f32 %1 = math.cos %0 : f32 linalg.yield %1 : f32"
    )
    gives(
        linalg_ops.BODIES,
        func(f"%a: {T}", before),
        func(f"%a: {T}", generic("%a", "%x: f32", "linalg.yield %x : f32")),
    )


def test_linalg_input_goes(gives):
    before = generic(
        "%a, %b", "%x: f32, %y: f32", "%0 = arith.subf %x, %y : f32 linalg.yield %0 : f32"
    )
    after = generic("%a", "%x: f32", "%0 = arith.subf %x, %x : f32 linalg.yield %0 : f32")
    gives(linalg_ops.OPERANDS, func(f"%a: {T}, %b: {T}", before), func(f"%a: {T}", after))


def test_linalg_result_goes(gives):
    before = (
        f'%r:2 = linalg.generic {{indexing_maps = [{ID}, {ID}, {ID}], iterator_types = ["parallel"]}} '
        f"ins(%a : {T}) outs(%a, %a : {T}, {T}) {{ ^bb0(%x: f32, %o: f32, %p: f32): "
        f"%0 = math.sin %x : f32 linalg.yield %0, %x : f32, f32 }} -> ({T}, {T}) return %r#1 : {T}"
    )
    gives(
        linalg_ops.OPERANDS,
        func(f"%a: {T}", before),
        func(f"%a: {T}", generic("%a", "%x: f32", "linalg.yield %x : f32")),
    )


MATMUL = func(
    "%a: tensor<2x2xf32>",
    "%0 = linalg.matmul ins(%a, %a : tensor<2x2xf32>, tensor<2x2xf32>) outs(%a : tensor<2x2xf32>) "
    "-> tensor<2x2xf32> return %0 : tensor<2x2xf32>",
    "tensor<2x2xf32>",
)


def test_a_named_op_is_generalized_before_its_body_changes(candidates):
    (simplified,) = candidates(linalg_ops.BODIES, MATMUL, may_rewrite=True)
    assert "linalg.generic" in simplified and '"parallel", "parallel", "reduction"' in simplified
    assert "mulf" not in simplified and "arith.addf %out, %in" in simplified
    assert all("linalg.matmul" not in text for text in candidates(forward_operands.REDUCER, MATMUL))


def test_a_reduction_keeps_its_accumulator(candidates):
    total = func(
        f"%a: {T}, %sum: tensor<f32>",
        f"%0 = linalg.reduce ins(%a : {T}) outs(%sum : tensor<f32>) dimensions = [0] "
        "(%x: f32, %acc: f32) { %1 = math.sin %x : f32 %2 = arith.addf %1, %acc : f32 "
        "linalg.yield %2 : f32 } return %0 : tensor<f32>",
        "tensor<f32>",
    )
    texts = [text for text in candidates(forward_operands.REDUCER, total) if "linalg" in text]
    assert any("math.sin" not in text and "arith.addf" in text for text in texts)
    assert not any("math.sin" in text and "arith.addf" not in text for text in texts)


def test_an_elementwise_generic_becomes_its_body(gives):
    before = func(
        f"%a: {T}", generic("%a", "%x: f32", "%0 = math.sin %x : f32 linalg.yield %0 : f32")
    )
    gives(simpler_ops.REDUCER, before, chain("sin"))


def test_only_the_dependency_is_kept(candidates):
    assert any(
        "arith.mulf %arg0, %arg0 : tensor" in text
        for text in candidates(simpler_ops.REDUCER, MATMUL)
    )


def loop(carried, body, results, returned):
    return func(
        "%n: index, %x: f32",
        f"{results} = scf.for %i = %n to %n step %n iter_args({carried}) -> ({', '.join(['f32'] * len(carried.split(',')))}) "
        f"{{ {body} }} return {returned} : f32",
        "f32",
    )


def test_loops_are_skipped_inlined_and_lose_carried_values(gives):
    before = loop(
        "%a = %x, %b = %x",
        "%0 = math.sin %a : f32 %1 = math.cos %b : f32 scf.yield %0, %1 : f32, f32",
        "%r:2",
        "%r#1",
    )
    gives(control_flow.REDUCER, before, func("%x: f32", "return %x : f32", "f32"))
    gives(
        control_flow.REDUCER,
        before,
        func("%x: f32", "%0 = math.cos %x : f32 return %0 : f32", "f32"),
    )
    gives(
        control_flow.REDUCER,
        before,
        loop("%b = %x", "%1 = math.cos %b : f32 scf.yield %1 : f32", "%r", "%r"),
    )


def test_either_branch_is_inlined(gives):
    branches = "{ %0 = math.sin %x : f32 scf.yield %0 : f32 } else { %0 = math.cos %x : f32 scf.yield %0 : f32 }"
    before = func("%c: i1, %x: f32", f"%r = scf.if %c -> f32 {branches} return %r : f32", "f32")
    for op in ("sin", "cos"):
        gives(
            control_flow.REDUCER,
            before,
            func("%x: f32", f"%0 = math.{op} %x : f32 return %0 : f32", "f32"),
        )


def test_forall_is_inlined_with_its_inserts(gives):
    where = f"[%i] [1] [1] : tensor<1xf32> into {T}"
    before = (
        f"%r = scf.forall (%i) in (4) shared_outs(%o = %a) -> {T} {{ scf.forall.in_parallel "
        f"{{ tensor.parallel_insert_slice %s into %o{where} }} }} return %r : {T}"
    )
    after = (
        f"%i = arith.constant 0 : index %r = tensor.insert_slice %s into %a{where} return %r : {T}"
    )
    gives(
        control_flow.REDUCER,
        *(func(f"%a: {T}, %s: tensor<1xf32>", body) for body in (before, after)),
    )


def test_a_conditional_branch_loses_a_side(gives):
    before = func(
        "%c: i1, %x: f32",
        "cf.cond_br %c, ^a, ^b ^a: %0 = math.sin %x : f32 return %0 : f32 ^b: return %x : f32",
        "f32",
    )
    gives(control_flow.REDUCER, before, func("%x: f32", "cf.br ^b ^b: return %x : f32", "f32"))


def test_conversions_go_with_an_element_type(gives):
    before = func(
        "%a: tensor<4xf16>",
        f"%0 = arith.extf %a : tensor<4xf16> to {T} %1 = math.sin %0 : {T} return %1 : {T}",
    )
    gives(element_types.REDUCER, before, chain("sin"))


def test_attributes_go(gives):
    gives(
        attributes.REDUCER,
        chain("sin").replace("%0 :", "%0 {x.note = 1} :"),
        chain("sin"),
        may_rewrite=True,
    )


def test_constants_and_resources_become_splats(gives):
    def returning(value):
        return func("", f"%0 = arith.constant {value} : {T} return %0 : {T}")

    splat = returning("dense<1.0>")
    gives(
        splat_constants.REDUCER, returning("dense<[1.0, 2.0, 3.0, 4.0]>"), splat, may_rewrite=True
    )
    blob = '{-# dialect_resources: { builtin: { w: "0x04000000' + "0000803F" * 4 + '" } } #-}'
    gives(splat_constants.REDUCER, returning("dense_resource<w>") + blob, splat, may_rewrite=True)


def test_symbols_are_renamed_with_their_uses_but_not_in_strings(candidates):
    ir = """
        func.func private @outside()
        func.func private @"secret$layer"() attributes {x.note = "@outside"} { call @outside() : () -> () return }
        func.func @f() { call @"secret$layer"() : () -> () return }"""
    (renamed,) = candidates(names.REDUCER, ir)
    assert "secret" not in renamed and "call @f1()" in renamed and "call @outside()" in renamed


def test_the_compiler_inlines_calls(gives):
    callee = chain("sin").replace("@f", "private @g")
    caller = func(f"%a: {T}", f"%0 = call @g(%a) : ({T}) -> {T} return %0 : {T}")
    gives(compiler_passes.REDUCER, callee + caller, chain("sin"))
