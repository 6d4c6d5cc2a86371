"""Reads the numbers in an attribute, and evaluates affine expressions."""

import functools
import operator
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from triage.interpreter.values import CannotEvaluate, declared_dtype, from_bits, width_of, wrapped
from triage.ir.syntax import items_of
from triage.ir.types import shaped
from triage.numerics.tensors import Tensor, converted

# Takes the value of each dimension and symbol by its name. They may be arrays.
Expression = Callable[[Mapping[str, Any]], Any]

_MAP = re.compile(r"affine_map<\(([^)]*)\)(?:\[([^]]*)\])? -> (\(.*\))>")
_SUMS = {"+": operator.add, "-": operator.sub}
_PRODUCTS: dict[str, Callable[[Any, Any], Any]] = {
    "*": operator.mul,
    "floordiv": operator.floordiv,
    "ceildiv": lambda a, b: -(-a // b),
    "mod": operator.mod,
}


def read_constant(text: str, resource: Callable[[str], Tensor]) -> Tensor:
    """Parse a number, `dense<…>` or `dense_resource<…>`, followed by its type.

    `resource` returns the bytes of a resource by its name.
    """
    if text in ("true", "false"):
        return np.asarray(text == "true")
    literal, _, type = text.rpartition(" : ")
    kind, is_tensor, content = literal.removesuffix(">").partition("<")
    if not is_tensor:
        return _elements([literal], type).reshape(())
    if kind == "dense_resource":
        return tensor_in(resource(content), type)
    if kind != "dense":
        raise CannotEvaluate(f"the constant {literal[:40]}")
    if content.startswith('"'):
        return tensor_in(np.frombuffer(bytes.fromhex(content[3:-1]), np.uint8), type)
    return _shaped_as(_elements(re.findall(r"[^\[\](), ]+", content), type), type)


def read_number(text: str) -> float:
    """Parse a float attribute, and round it to its type."""
    literal, _, type = text.partition(" : ")
    return float(_elements([literal], type or "f64")[0])


def tensor_in(raw: Tensor, type: str) -> Tensor:
    """Decode the bytes of a constant. Narrow integers take a byte each there, or are packed."""
    shape, width = shaped(type), width_of(type) or 8
    count = shape.elements if shape else 1
    if width < 8 and raw.size >= count:
        return _shaped_as(wrapped(raw[:count], type), type)
    if width == 1:
        return _shaped_as(np.unpackbits(raw, count=count, bitorder="little").astype(bool), type)
    return _shaped_as(from_bits(raw, type, count), type)


def _shaped_as(flat: Tensor, type: str) -> Tensor:
    shape = shaped(type)
    sizes = [size or 0 for size in shape.sizes] if shape else []
    return np.broadcast_to(flat.reshape(()), sizes) if flat.size == 1 else flat.reshape(sizes)


def _elements(words: Sequence[str], type: str) -> Tensor:
    dtype = declared_dtype(type)
    if width_of(type):
        numbers = [int({"true": "1", "false": "0"}.get(word, word), 0) for word in words]
        return wrapped(np.array([number % (1 << 64) for number in numbers], np.uint64), type)
    part = np.dtype(f"f{dtype.itemsize // 2}") if dtype.kind == "c" else dtype
    return converted([_float(word, part) for word in words], part).view(dtype)


def _float(word: str, dtype: np.dtype[Any]) -> float:
    """Parse a float literal. MLIR writes some numbers, such as infinities, as their bits."""
    if word.startswith("0x"):
        return float(np.frombuffer(int(word, 16).to_bytes(dtype.itemsize, "little"), dtype)[0])
    return float(word)


class AffineMap:
    """A parsed `affine_map<…>`. `names` are its dimensions, and then its symbols."""

    def __init__(self, text: str) -> None:
        found = _MAP.fullmatch(text)
        if found is None:
            raise CannotEvaluate(f"the map {text[:60]}")
        self.names = re.findall(r"\w+", f"{found[1]} {found[2] or ''}")
        self.texts = items_of(found[3])
        self._results = [_parse_sum(re.findall(r"\w+|\S", text)[::-1]) for text in self.texts]
        # For each result that is a bare dimension or symbol, its position in `names`.
        self.plain = [self.names.index(t) if t in self.names else None for t in self.texts]
        self.used = {self.names.index(name) for name in re.findall(r"\b[ds]\d+", found[3])}
        # For a projected permutation, the transposition that puts its results in loop order.
        picked = [position for position in self.plain if position is not None]
        only_picks = len(set(picked)) == len(self.texts)
        self.order = sorted(range(len(picked)), key=picked.__getitem__) if only_picks else None
        self.is_linear = not re.search(r"div|mod|s\d", found[3])

    def __call__(self, values: Sequence[Any]) -> list[Any]:
        named = dict(zip(self.names, values, strict=True))
        return [result(named) for result in self._results]


@functools.lru_cache(maxsize=4096)
def affine_maps(text: str) -> tuple[AffineMap, ...]:
    """Parse an attribute that holds one affine map, or an array of them."""
    return tuple(map(AffineMap, items_of(text) if text.startswith("[") else [text]))


def _parse_sum(tokens: list[str]) -> Expression:
    """Parse an affine expression by recursive descent. `tokens` are reversed, and are consumed."""
    return _parse_chain(tokens, _SUMS, lambda rest: _parse_chain(rest, _PRODUCTS, _parse_atom))


def _parse_chain(
    tokens: list[str],
    operators: Mapping[str, Callable[[Any, Any], Any]],
    operand: Callable[[list[str]], Expression],
) -> Expression:
    first, steps = operand(tokens), []
    while tokens and tokens[-1] in operators:
        steps.append((operators[tokens.pop()], operand(tokens)))

    def evaluate(named: Mapping[str, Any]) -> Any:
        return functools.reduce(lambda a, step: step[0](a, step[1](named)), steps, first(named))

    return evaluate


def _parse_atom(tokens: list[str]) -> Expression:
    token = tokens.pop()
    if token == "(":
        inner = _parse_sum(tokens)
        tokens.pop()
        return inner
    if token == "-":
        negated = _parse_atom(tokens)
        return lambda named: -negated(named)
    return (lambda named: int(token)) if token.isdigit() else operator.itemgetter(token)
