"""Counts and lists the dispatches that a compile makes, each with the user's ops that it holds.

The list comes from two of the compiler's dumps of its phases. After `stream`, the program has every
dispatch that it will run, and each has the location of its *root*, the op around which it was
formed. But equal executables have been merged by then, and keep the locations of only the first.
So the ops that are fused into any other are read from the dump after `dispatch-creation`.

An op is known by its *origin*, the key that `origin_of` makes of its location. `SourceIndex` turns
origins into the ops as the user knows them.
"""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from triage.compiler.blame import SourceMap, SourceOp, origin_of, users_ops
from triage.compiler.case import Case, run_case
from triage.compiler.loading import load
from triage.compiler.phases import DUMP_PHASES, finished_phases
from triage.compiler.printing import elide_larger_than
from triage.dialects import computations_among
from triage.ir.model import Op
from triage.ir.outline import OutlinedOp, read_outline
from triage.ir.syntax import STRING, unquote
from triage.system.process import Limits
from triage.system.scratch import scratch_dir

STATISTICS = "triage-statistics.json"
# The flags for `count_in` and for `dispatches_in`. They only observe, so any compile may take them.
COUNT_DISPATCHES = (
    "--iree-scheduling-dump-statistics-format=json",
    f"--iree-scheduling-dump-statistics-file={STATISTICS}",
)
LIST_DISPATCHES = (DUMP_PHASES, "--mlir-print-debuginfo", *elide_larger_than(1024))
# No dispatch is made or removed after this phase.
LAST_PHASE = "stream"

_SYMBOL = rf"@({STRING}|[\w$.-]+)"
_ENTRY_POINT = re.compile(rf"{_SYMBOL}::{_SYMBOL}")
# The ops that do a dispatch's work. The others mislead: a load has the location of the op that
# made its value, packing has that of the op that will read it, and constants and empty tensors are
# merged with those of unrelated ops.
_WORK = re.compile(
    r"(?:linalg|iree_linalg_ext)\.(?!(?:fill|yield|index|pack|unpack)$).*"
    r"|tensor\.(?:pad|concat|insert_slice)"
)
_SCALAR_WORK = re.compile(r"(?:arith|math|complex)\.(?!constant$).*|tensor\.extract")
# These only prepare the result of another op.
_PREPARATIONS = ("linalg.fill", "tensor.empty", "tensor.splat")


@dataclass(frozen=True)
class Dispatch:
    """One place at which the program dispatches a kernel. Several may share one kernel.

    `name` is the kernel's, such as `main_dispatch_1_matmul_4x8x8_f32`, and starts with the name of
    its `executable`. `root` and `fused` are origins. A dispatch `in_initializer` runs only once.
    """

    name: str
    executable: str
    root: str
    fused: tuple[str, ...] = ()
    in_initializer: bool = False

    @property
    def summary(self) -> str:
        """The compiler's words for what the kernel does, such as `matmul_4x8x8_f32`."""
        return self.name.removeprefix(self.executable).lstrip("_")


def count_in(workdir: Path) -> int | None:
    """The number of dispatches, if a compile with `COUNT_DISPATCHES` got as far as counting."""
    try:
        counts = json.loads((workdir / STATISTICS).read_bytes())["stream-aggregate"]["execution"]
        return int(counts["dispatch-count"])
    except (OSError, ValueError, LookupError, TypeError):
        return None


def list_dispatches(case: Case, limits: Limits) -> tuple[Dispatch, ...] | None:
    """Compile the case as far as needed, and list its dispatches. `None` if it fails earlier."""
    listing = case.adding(*LIST_DISPATCHES, f"--compile-to={LAST_PHASE}")
    with scratch_dir() as folder:
        run_case(listing, limits, folder)
        return dispatches_in(folder, case)


def dispatches_in(workdir: Path, case: Case) -> tuple[Dispatch, ...] | None:
    """The dispatches in the program's order, after a compile with `LIST_DISPATCHES`.

    Returns `None` if the compile did not get that far, or if the dump cannot be read.
    """
    dumps = finished_phases(workdir)
    if LAST_PHASE not in dumps:
        return None
    program = _outline(dumps[LAST_PHASE])
    kernels = {}
    for op in program.walk():
        if op.name == "stream.executable" and (symbol := re.search(_SYMBOL, op.line)):
            kernels[unquote(symbol[1])] = op
    regions: dict[tuple[str, bool], list[OutlinedOp]] = {}
    if formed := dumps.get("dispatch-creation"):
        for region, in_initializer in _named(_outline(formed), "flow.dispatch.workgroups"):
            root = origin_of(region.location, case)
            regions.setdefault((root, in_initializer), []).append(region)
    not_ops = {"", *(origin_of(op.location, case) for op, _ in _named(program, "util.func"))}
    dispatches = []
    for site, in_initializer in _named(program, "stream.cmd.dispatch"):
        entry_point = _ENTRY_POINT.search(site.line)
        if entry_point is None:
            return None
        executable, name = map(unquote, entry_point.groups())
        root, kernel = origin_of(site.location, case), kernels.get(executable)
        if kernel and kernel.location == site.location:
            bodies = [kernel]
        else:
            bodies = regions.get((root, in_initializer), [])
        body = bodies[0] if len(bodies) == 1 else None  # of several, any may be the one
        work = {op: origin_of(op.location, case) for op in _work_in(body)} if body else {}
        work = {op: origin for op, origin in work.items() if origin not in not_ops}
        if root in not_ops and work:  # a whole function was forced into one dispatch
            root = work[_main_op(list(work))]
        fused = tuple(origin for origin in dict.fromkeys(work.values()) if origin != root)
        dispatches.append(Dispatch(name, executable, root, fused, in_initializer))
    return tuple(dispatches)


def _outline(dump: Path) -> OutlinedOp:
    with dump.open(encoding="utf-8", errors="surrogateescape") as lines:
        return read_outline(lines)


def _named(
    outer: OutlinedOp, name: str, in_initializer: bool = False
) -> Iterator[tuple[OutlinedOp, bool]]:
    """The ops with this name, each with whether it is in an initializer."""
    for op in outer.inner:
        if op.name == name:
            yield op, in_initializer
        else:
            yield from _named(op, name, in_initializer or op.name == "util.initializer")


def _work_in(body: OutlinedOp) -> Iterator[OutlinedOp]:
    """The ops that do the work. Of merged element-wise ops, only the scalar ops are left."""
    for op in body.walk():
        if _WORK.fullmatch(op.name):
            yield op
            yield from (inner for inner in op.walk() if _SCALAR_WORK.fullmatch(inner.name))


def _main_op(work: list[OutlinedOp]) -> OutlinedOp:
    """The op that the compiler would make the root: the last that is not element-wise, if any."""
    whole = [op for op in work if op.name.startswith(("linalg.", "iree_linalg_ext."))]
    reducing = [op for op in whole if op.name != "linalg.generic" or '"reduction"' in op.line]
    return (reducing or whole or work)[-1]


@dataclass(frozen=True)
class SourceIndex:
    """The user's ops, by their origin. A front end may give several ops the same one."""

    ops: Mapping[str, tuple[SourceOp, ...]]

    @classmethod
    def of(cls, case: Case) -> "SourceIndex":
        """Read the case's IR, which takes one quick run of the compiler."""
        module = load(case, "--mlir-print-debuginfo")
        if module is None:
            return cls({})
        source = SourceMap(case, module)
        located: dict[str, list[Op]] = {}
        for op in module.walk():
            if origin := origin_of(op.location, case):
                located.setdefault(origin, []).append(op)
        ops = {}
        for origin, found in located.items():
            whole = users_ops(found)
            working = [op for op in computations_among(whole) if op.name not in _PREPARATIONS]
            ops[origin] = tuple(dict.fromkeys(map(source.describe, working or whole)))
        return cls(ops)

    def at(self, origin: str) -> tuple[SourceOp, ...]:
        return self.ops.get(origin, ())

    def source_of(self, dispatches: Iterable[Dispatch]) -> list[SourceOp]:
        """The ops of these dispatches, each once: first the roots, then what is fused into them."""
        listed = list(dispatches)
        roots = [op for each in listed for op in self.at(each.root)]
        fused = [op for each in listed for origin in each.fused for op in self.at(origin)]
        return list(dict.fromkeys([*roots, *(op for op in fused if op.op not in _PREPARATIONS)]))
