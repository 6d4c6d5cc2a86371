import contextlib
import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from triage.errors import TriageError
from triage.ir.parser import MAX_NESTING, parse
from triage.ir.printer import print_module
from triage.ir.syntax import IRSyntaxError, integers, items_of, with_integers
from triage.ir.types import shaped

EXAMPLES = int(os.environ.get("TRIAGE_FUZZ_EXAMPLES", 150))

strings = st.text('ab{}<>()[],%^ \\"/#', max_size=8).map(
    lambda s: '"' + s.replace("\\", "\\\\").replace('"', '\\"') + '"'
)
attributes = st.recursive(
    st.sampled_from(["1 : i32", "affine_map<(d0) -> (d0)>", "affine_set<(d0) : (d0 >= 0)>"])
    | strings,
    lambda inner: (
        st.lists(inner, max_size=3).map(lambda xs: f"[{', '.join(xs)}]")
        | inner.map(lambda x: f"#d.a<k = {x}>")
        | inner.map(lambda x: f"{{k = {x}}}")
    ),
    max_leaves=5,
)
types = st.sampled_from(["i1", "tensor<?x4xf32, #d.e<[1, 2]>>", "(i1) -> (f32, f32)", '!d.t<"a)">'])


@st.composite
def programs(draw):
    """Text as the printer writes it, with nested regions and several results."""
    counter = iter(range(10_000))

    def ops(visible, indent, depth):
        lines = []
        for _ in range(draw(st.integers(1, 3))):
            used = draw(st.lists(st.sampled_from(visible), max_size=3)) if visible else []
            made = draw(st.lists(types, max_size=3))
            name = f"%{next(counter)}" if made else ""
            line = indent + (
                f"{name}:{len(made)} = " if len(made) > 1 else f"{name} = " if made else ""
            )
            line += f'"d.op"({", ".join(n for n, _ in used)}) <{{p = {draw(attributes)}}}>'
            if depth and draw(st.booleans()):
                lines += [line + " ({", *ops(list(visible), indent + "  ", depth - 1)]
                line = indent + "})"
            results = made[0] if len(made) == 1 and made[0][0] != "(" else f"({', '.join(made)})"
            lines.append(
                f"{line} {{a = {draw(attributes)}, u}} : ({', '.join(t for _, t in used)}) -> {results}"
            )
            visible += [(f"{name}#{i}" if len(made) > 1 else name, t) for i, t in enumerate(made)]
        return lines

    return "\n".join(['"builtin.module"() ({', *ops([], "  ", 2), "}) : () -> ()", ""])


@settings(max_examples=EXAMPLES)
@given(programs())
def test_printing_what_was_parsed_gives_the_same_text(text):
    assert print_module(parse(text)) == text
    assert print_module(parse(text).copy()[0]) == text


@settings(max_examples=EXAMPLES)
@given(programs(), st.data())
def test_damaged_text_is_parsed_or_refused(text, data):
    start = data.draw(st.integers(0, len(text)))
    end = data.draw(st.integers(start, min(start + 20, len(text))))
    damaged = text[:start] + data.draw(st.text('"(){}<>[]%^#:,=-\n a1', max_size=4)) + text[end:]
    with contextlib.suppress(IRSyntaxError):
        once = print_module(parse(damaged))
        assert once.count('"d.op"') <= text.count('"d.op"')


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("func.func @f()", "line 1: expected an op in generic form"),
        ('"a.b"(%0) : (i1) -> ()', "%0 is not defined"),
        ('"a.b"() {x = "open} : () -> ()', "a string is not closed"),
        ('"a.b"() ({\n"a.c"()[^bb3] : () -> ()\n}) : () -> ()', "line 3: a branch names a block"),
    ],
)
def test_errors_say_what_and_where(text, complaint):
    with pytest.raises(IRSyntaxError, match=complaint):
        parse(text)


def test_nesting_up_to_the_limit_works_and_beyond_it_is_refused():
    def nested(depth):
        return '"a.b"() ({\n' * depth + "}) : () -> ()\n" * depth

    module = parse(nested(MAX_NESTING))
    assert parse(print_module(module.copy()[0])).count_ops() == MAX_NESTING
    with pytest.raises(TriageError, match=f"more than {MAX_NESTING} deep"):
        parse(nested(5000))


@pytest.mark.parametrize(
    ("text", "sizes", "element"),
    [
        ("tensor<f32>", (), "f32"),
        ("tensor<4x?xcomplex<f32>, #enc<a, b>>", (4, None), "complex<f32>"),
        ("memref<2xvector<4xi8>, 3>", (2,), "vector<4xi8>"),
        ("!flow.dispatch.tensor<readonly:tensor<?x3xf16>>", (None, 3), "f16"),
        ("!torch.vtensor<[1,?],si64>", (1, None), "si64"),
    ],
)
def test_shapes(text, sizes, element):
    shape = shaped(text)
    assert (shape.sizes, shape.element, str(shape)) == (sizes, element, text)


@pytest.mark.parametrize("text", ["f32", "tensor<*xf32>", "vector<4x[4]xf32>", "!torch.vtensor"])
def test_types_without_a_known_shape(text):
    assert shaped(text) is None


def test_lists_in_attributes():
    assert items_of('#a<[1, 2], "x, y", (b) -> c>') == ["[1, 2]", '"x, y"', "(b) -> c"]
    assert integers("array<i64: 1, -2>") == [1, -2]
    assert with_integers("array<i64: 1>", []) == "array<i64>"
    assert with_integers("3 : i64", [7]) == "7 : i64"
