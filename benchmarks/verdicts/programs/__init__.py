"""The benchmark's programs. To add one, write a function with `@program` in one of the modules."""

from .definition import PROGRAMS, Program


def all_programs() -> list[Program]:
    """Every program. This imports the frameworks, which takes seconds."""
    from . import for_jax, for_onnx, for_torch, public_models  # noqa: F401

    return list(PROGRAMS)
