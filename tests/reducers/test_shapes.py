"""Shape edits keep every tied place in step."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from triage.reducers import shapes
from triage.reducers.shapes import smaller_sizes


def tensor(*sizes):
    return f"tensor<{''.join(f'{size}x' for size in sizes)}f32>"


def unary(source, op, result):
    return f"func.func @f(%a: {source}, %x: f32) -> {result} {{ %0 = {op} return %0 : {result} }}"


def padded_convolution(rows, window=3):
    source, padded = tensor(2 * rows + window - 4), tensor(2 * rows + window - 2)
    maps = "affine_map<(o, w) -> (o * 2 + w)>, affine_map<(o, w) -> (w)>, affine_map<(o, w) -> (o)>"
    return f"""func.func @f(%a: {source}, %w: {tensor(window)}, %o: {tensor(rows)}, %x: f32) -> {tensor(rows)} {{
      %p = tensor.pad %a low[1] high[1] {{ ^bb0(%i: index): tensor.yield %x : f32 }} : {source} to {padded}
      %0 = linalg.generic {{indexing_maps = [{maps}], iterator_types = ["parallel", "reduction"]}}
          ins(%p, %w : {padded}, {tensor(window)}) outs(%o : {tensor(rows)}) {{
        ^bb0(%u: f32, %v: f32, %out: f32): linalg.yield %u : f32 }} -> {tensor(rows)}
      return %0 : {tensor(rows)} }}"""


def test_a_convolutions_window_and_padding_follow_its_output(gives):
    gives(shapes.SHRINK, padded_convolution(16), padded_convolution(2))


def reshaped(rows, columns):
    flat, grid = tensor(rows * columns), tensor(rows, columns)
    return unary(
        flat,
        f"tensor.expand_shape %a [[0, 1]] output_shape [{rows}, {columns}] : {flat} into {grid}",
        grid,
    )


def test_a_reshapes_product_follows_its_factors(gives):
    gives(shapes.SHRINK, reshaped(16, 6), reshaped(2, 6))


def sliced(whole, part):
    op = f"tensor.extract_slice %a[5] [{part}] [2] : {tensor(whole)} to {tensor(part)}"
    return unary(tensor(whole), op, tensor(part))


def test_a_slice_stays_within_its_source(gives):
    gives(shapes.SHRINK, sliced(40, 16), sliced(12, 2))


def test_concatenation_adds_up(gives):
    def joined(size):
        part, whole = tensor(size), tensor(2 * size)
        return unary(part, f"tensor.concat dim(0) %a, %a : ({part}, {part}) -> {whole}", whole)

    gives(shapes.SHRINK, joined(32), joined(2))


def test_pack_keeps_its_tiles(gives):
    def packed(tiles):
        plain, tiled = tensor(8 * tiles), tensor(tiles, 8)
        op = f"linalg.pack %a inner_dims_pos = [0] inner_tiles = [8] into %d : {plain} -> {tiled}"
        return (
            f"func.func @f(%a: {plain}, %d: {tiled}) -> {tiled} {{ %0 = {op} return %0 : {tiled} }}"
        )

    gives(shapes.SHRINK, packed(16), packed(2))


def indexed(loops, index, *sizes):
    type, map = tensor(*sizes), f"affine_map<({loops}) -> ({loops})>"
    kinds = ", ".join(['"parallel"'] * len(sizes))
    body = f"%i = linalg.index {index} : index %n = arith.index_cast %i : index to i32 %v = arith.sitofp %n : i32 to f32"
    op = f"linalg.generic {{indexing_maps = [{map}], iterator_types = [{kinds}]}} outs(%a : {type}) {{ ^bb0(%o: f32): {body} linalg.yield %v : f32 }} -> {type}"
    return unary(type, op, type)


def test_dropping_an_axis_renumbers_maps_and_indices(gives):
    gives(shapes.DROP_AXES, indexed("i, j, k", 2, 5, 6, 7), indexed("j, k", 1, 6, 7))


def test_dropping_an_axis_renumbers_a_permutation(gives):
    def transposed(source, result, permutation):
        op = f"linalg.transpose ins(%a : {source}) outs(%d : {result}) permutation = {permutation}"
        return f"func.func @f(%a: {source}, %d: {result}) -> {result} {{ %0 = {op} return %0 : {result} }}"

    before = transposed(tensor(5, 6, 7), tensor(7, 5, 6), [2, 0, 1])
    gives(shapes.DROP_AXES, before, transposed(tensor(6, 7), tensor(7, 6), [1, 0]))


DYNAMIC = """func.func @f(%a: tensor<?xf32>, %x: f32) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %a, %c0 : tensor<?xf32>
  %e = tensor.empty(%n) : tensor<?xf32>
  %0 = linalg.copy ins(%a : tensor<?xf32>) outs(%e : tensor<?xf32>) -> tensor<?xf32>
  return %0 : tensor<?xf32> }"""


@pytest.mark.parametrize(
    ("context", "largest"),
    [({}, 1 << 32), ({"is_vague": True}, 1021), ({"depends_on_size": True}, 16)],
)
def test_dynamic_sizes_become_static_but_never_so_large_as_to_make_the_failure(
    candidates, context, largest
):
    texts = candidates(shapes.MAKE_STATIC, DYNAMIC, may_rewrite=True, **context)
    assert all("?" not in text and "tensor.dim" not in text for text in texts)
    assert f"tensor.empty() : {tensor(largest)}" in texts[-1]


def test_square_shapes_let_one_argument_feed_all(gives):
    def matmul(arguments, a, b, c, m, n, k):
        op = f"linalg.matmul ins({a}, {b} : {tensor(m, k)}, {tensor(k, n)}) outs({c} : {tensor(m, n)})"
        return f"func.func @f({arguments}) -> {tensor(m, n)} {{ %0 = {op} -> {tensor(m, n)} return %0 : {tensor(m, n)} }}"

    before = matmul(
        f"%a: {tensor(4, 6)}, %b: {tensor(6, 8)}, %c: {tensor(4, 8)}", "%a", "%b", "%c", 4, 8, 6
    )
    gives(shapes.MAKE_SQUARE, before, matmul(f"%a: {tensor(8, 8)}", "%a", "%a", "%a", 8, 8, 8))


def test_a_size_that_an_unknown_op_derives_is_left_alone(candidates):
    source, result = "!torch.vtensor<[7,64],f32>", "!torch.vtensor<[7,128],f32>"
    ir = unary(source, f'torch.operator "onnx.Resize"(%a) : ({source}) -> {result}', result)
    texts = candidates(shapes.SHRINK, ir)
    assert texts and all(",64]" in text and ",128]" in text for text in texts)


def test_a_hang_keeps_its_sizes(candidates):
    assert candidates(shapes.SHRINK, reshaped(16, 6), is_slow=True) == []


@given(st.integers(1, 4000), st.integers(0, 4000))
def test_size_guesses_end_at_the_exact_threshold(threshold, above):
    size, successes = threshold + above, 0
    while (smaller := next((s for s in smaller_sizes(size) if s >= threshold), None)) is not None:
        size, successes = smaller, successes + 1
    assert size == threshold
    assert successes <= 30
