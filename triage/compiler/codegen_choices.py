"""Reads what the compiler has chosen for a dispatch: its pipeline, tile sizes and fused ops."""

import re
from dataclasses import asdict, dataclass
from typing import Any

from triage.compiler.repeating import Configured
from triage.ir.model import Op

# `#iree_cpu.pipeline<Name>` and the like, of which only what is inside tells a reader anything.
_WRAPPED = re.compile(r"#[\w.]+<(.*)>", re.DOTALL)
_WRAPPED_WORD = re.compile(r"#[\w.]+<(\w+)>")
_FUSED = re.compile(
    r"(?:linalg|iree_linalg_ext)\.(?!(?:yield|index)$).*|tensor\.(?:pack|unpack|pad)"
    r"|iree_encoding\.(?:un)?set_encoding|iree_codegen\.(?:inner_tiled|ukernel\..*)"
)


@dataclass(frozen=True)
class Choices:
    """`tile_sizes` has the lowering configuration of each op that has one, after the op's name."""

    name: str
    pipeline: str | None
    tile_sizes: tuple[str, ...]
    fused: tuple[str, ...]

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


def choices_in(configured: Configured) -> dict[str, Choices]:
    """The choices for each dispatch, by its name."""
    return {name: _choices(name, body) for name, body in configured.bodies.items()}


def _choices(name: str, function: Op) -> Choices:
    pipeline = function.get("translation_info")
    if pipeline:
        pipeline = _WRAPPED_WORD.sub(r"\1", _inside(pipeline)).removeprefix("pipeline = ")
    configs = ((op.name, op.get("lowering_config")) for op in function.walk())
    tile_sizes = tuple(f"{op}: {_inside(config)}" for op, config in configs if config)
    fused = tuple(op.name for op in function.walk() if _FUSED.fullmatch(op.name))
    return Choices(name, pipeline, tile_sizes, fused)


def _inside(attribute: str) -> str:
    wrapped = _WRAPPED.fullmatch(attribute)
    return wrapped[1] if wrapped else attribute
