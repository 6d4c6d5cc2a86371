"""A subject: one program in one element type, with its truth and its right builds."""

import random
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from . import iree_tools, values
from .cases import stable_hash
from .faults import Site
from .front_ends import FrontEnd, load_front_end
from .programs.definition import Instance, Program
from .sizes import Results, fault_size, is_grossly_wrong

# A generic CPU is taken to have flushed subnormals if its error is this many times a native one's.
_FLUSHED_SIZE = 1.5


class NoRightBuildError(Exception):
    """IREE does not compile a program, or gets it wrong."""


@dataclass(frozen=True)
class Build:
    """A compiled program, and what it gives for the subject's inputs."""

    name: str  # in `iree_tools.BUILDS`
    module: Path
    results: Results


@dataclass(frozen=True)
class Subject:
    """All that the cases of one program in one type share. Its files are in `folder`."""

    program: Program
    element_type: str
    folder: Path
    front_end: FrontEnd
    instance: Instance  # in the element type
    wide_instance: Instance  # the same numbers in float64
    inputs: list[str]
    truths: Results
    sites: list[Site]
    framework_results: Results | None
    build: Build  # the one to judge
    other_build: Build | None

    def rounded(self, wide_results: Results) -> list[np.ndarray]:
        """Results of `wide_instance`, in the program's own result types."""
        pairs = zip(wide_results, self.build.results, strict=True)
        return [result.astype(like.dtype) for result, like in pairs]


def _in_type(instance: Instance, dtype: np.dtype) -> Instance:
    inputs, weights = (values.cast_floats(x, dtype) for x in (instance.inputs, instance.weights))
    return replace(instance, inputs=inputs, weights=weights)


def compile_and_run(source: Path, name: str, inputs: list[str], like: Results) -> Build:
    """Make one of `iree_tools.BUILDS` beside the source, and run it."""
    module = source.with_suffix(f".{name}.vmfb")
    iree_tools.compile_module(source, iree_tools.BUILDS[name], module)
    return Build(name, module, iree_tools.run_module(module, inputs, like))


def _right_builds(
    source: Path, inputs: list[str], own: Results, truths: Results, notes: list[str]
) -> list[Build]:
    """Up to two builds that are right. `notes` gains the reason for each one that is left out."""

    def if_right(name: str) -> Build | None:
        try:
            build = compile_and_run(source, name, inputs, own)
        except iree_tools.ToolError as error:
            notes.append(f"the {name} build fails: {error}")
            return None
        if is_grossly_wrong(build.results, own, truths):
            notes.append(f"the {name} build is really wrong")
            return None
        return build

    plain, tuned = if_right("plain"), if_right("tuned")
    # On a generic CPU, IREE 3.14.0 turns subnormal f16 results into zero. That is no rounding.
    may_flush = any(result.dtype == np.float16 for result in own)
    native = if_right("native") if may_flush or not (plain and tuned) else None
    if plain and native and may_flush:
        size = fault_size(plain.results, native.results, truths)
        if size >= _FLUSHED_SIZE:
            notes.append(
                f"the plain build is left out: it is {size:.1f} times as far off as native"
            )
            plain = None
    return [build for build in (plain, tuned, native) if build][:2]


def prepare(
    program: Program, element_type: str, folder: Path, seed: int, notes: list[str]
) -> Subject:
    """Make a program's data, truth, IR and builds. Which build is judged is drawn by the seed."""
    front_end = load_front_end(program.front_end)
    drawn = program.instantiate(np.random.default_rng([seed, stable_hash(program.name)]))
    instance = _in_type(drawn, values.FLOAT_TYPES[element_type])
    wide_instance = _in_type(instance, np.dtype(np.float64))
    truths, sites = front_end.evaluate(wide_instance)
    for index, truth in enumerate(truths):
        np.save(folder / f"truth_{index}.npy", truth)

    source = folder / "input.mlir"
    front_end.export(instance, source)
    inputs = values.save(folder, "input", list(instance.inputs.values()))
    framework_results = front_end.own_results(instance, source)
    own = framework_results or front_end.evaluate(instance)[0]
    builds = _right_builds(source, inputs, own, truths, notes)
    if not builds:
        raise NoRightBuildError("no build is right")
    random.Random(f"{seed} {folder.name} builds").shuffle(builds)
    return Subject(
        program=program,
        element_type=element_type,
        folder=folder,
        front_end=front_end,
        instance=instance,
        wide_instance=wide_instance,
        inputs=inputs,
        truths=truths,
        sites=sites,
        framework_results=framework_results,
        build=builds[0],
        other_build=builds[1] if len(builds) > 1 else None,
    )
