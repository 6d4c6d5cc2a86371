"""Builds a module that can repeat any one of its dispatches, so that each can be timed.

Only the newest runtimes report the time of a dispatch, and the compiler's own dispatch benchmarks
leave out those with dynamic shapes. So the program is compiled up to the `hal` phase, where its
dispatches are machine code already, and only the host code is edited. The function gets two more
arguments in front: the number of a dispatch, and how many more times to run it each time that the
program does. The time that those repeats add is the dispatch's own.

That takes one compile in all, for any number of dispatches, and each runs on its real operands.

At the `hal` phase a dispatch no longer has a name. So the compile stops once on the way, to mark
each call with a location. That stop also shows what the compiler has chosen for each dispatch.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from triage.compiler.case import OUTPUT_NAME, Case, run_case
from triage.compiler.loading import Loaded, load_whole, with_blobs
from triage.compiler.runtime import ModuleFile
from triage.ir.model import Block, Module, Op, Region, Value
from triage.ir.printer import print_module, traced_ids
from triage.ir.structure import functions, symbol_name
from triage.reducers.rewrites.boundary import update_signature
from triage.system.process import Limits
from triage.system.scratch import new_scratch_dir, scratch_dir

NO_DISPATCH = -1
_CONFIGURED, _HOST_CODE = "executable-configurations", "hal"
_LOCATIONS = "--mlir-print-debuginfo"
# Commands are otherwise recorded once, when the module is loaded, before any argument is known.
_RECORD_ON_EACH_CALL = "--iree-hal-memoization=false"
_CHOSEN, _REPEATS = "__triage_chosen", "__triage_repeats"
_BARRIER = "hal.command_buffer.execution_barrier"
_EQUAL = "0 : i64"  # the predicate `eq` of `arith.cmpi`
# The export is the last of `@executable::@variant::@export`.
_EXPORT = re.compile(r'@"?([^@":,\]]+)"?\s*[,\]]')


@dataclass(frozen=True)
class Configured:
    """A program at the phase where each dispatch has its pipeline and its tile sizes.

    `calls` has the ops that start each dispatch, by its name. Those that run only when the module
    is loaded are left out.
    """

    case: Case
    loaded: Loaded
    calls: Mapping[str, list[Op]]

    @property
    def bodies(self) -> dict[str, Op]:
        """The function of each dispatch, by its name."""
        named = ((symbol_name(op) or "", op) for op in functions(self.loaded.module))
        return {name: op for name, op in named if name in self.calls}


def configure(case: Case, function: str, limits: Limits) -> Configured | None:
    """Compile as far as that phase, and find the dispatches that `function` may start."""
    if (case.flags.value("iree-execution-model") or "").startswith("inline"):
        return None  # the inline HAL has no command buffers, and would seem to have no dispatches
    loaded = _compile_to(case, _CONFIGURED, limits)
    if loaded is None:
        return None
    calls: dict[str, list[Op]] = {}
    for caller in _reachable_from(function, loaded.module):
        for op in caller.walk():
            name = _EXPORT.search(op.get("entry_points") or "")
            if name and op.name == "stream.cmd.dispatch":
                calls.setdefault(name[1], []).append(op)
    return Configured(case, loaded, calls)


def compile_repeating(configured: Configured, function: str, limits: Limits) -> ModuleFile | None:
    """Finish the compile. The dispatches are numbered in the order of `calls`.

    Returns `None` if the host code does not have the usual form.
    """
    numbers = {op.id: at for at, ops in enumerate(configured.calls.values()) for op in ops}
    with scratch_dir() as folder:
        marked = print_module(configured.loaded.module, traced=True)
        case = configured.case.with_ir(with_blobs(marked, configured.loaded.blobs, folder))
        case = case.adding(f"--compile-from={_CONFIGURED}", _RECORD_ON_EACH_CALL)
        host = _compile_to(case, _HOST_CODE, limits)
        if host is None or not _add_repeats(host.module, function, numbers):
            return None
        case = case.with_ir(with_blobs(print_module(host.module), host.blobs, folder))
        built = new_scratch_dir()
        outcome = run_case(case.adding(f"--compile-from={_HOST_CODE}"), limits, built)
    return ModuleFile(built / OUTPUT_NAME) if outcome.succeeded else None


def repeat_flags(dispatch: int, repeats: int) -> list[str]:
    """The runtime's flags for the two arguments, which must come before the other inputs."""
    return [f"--input={dispatch}", f"--input={repeats}"]


def _compile_to(case: Case, phase: str, limits: Limits) -> Loaded | None:
    # Some ops of these phases cannot be read back from their usual form.
    flags = (f"--compile-to={phase}", "--mlir-print-op-generic", _LOCATIONS)
    with scratch_dir() as folder:
        if not run_case(case.adding(*flags), limits, folder).succeeded:
            return None
        return load_whole(case.with_ir(folder / OUTPUT_NAME), _LOCATIONS)


def _reachable_from(name: str, module: Module) -> list[Op]:
    """The function with that name, and those that it calls, directly or not."""
    unseen = {symbol_name(op): op for op in functions(module) if op.parent is module.root}
    found, pending = [], [name]
    while pending:
        if function := unseen.pop(pending.pop(), None):
            found.append(function)
            pending += [(op.get("callee") or "").strip('@"') for op in function.walk()]
    return found


def _add_repeats(module: Module, function: str, numbers: Mapping[int, int]) -> bool:
    """Put a loop after each marked dispatch. Say whether every dispatch has got one."""
    entry = next((op for op in functions(module) if symbol_name(op) == function), None)
    barrier = next((op for op in module.walk() if op.name == _BARRIER), None)
    if entry is None or barrier is None:
        return False
    found = set()
    for op in list(module.walk()):
        if op.name.startswith("hal.command_buffer.dispatch"):
            marks = [numbers[id] for id in traced_ids(op.location) if id in numbers]
            if marks:
                _repeat(op, marks[0], barrier)
                found.add(marks[0])
    for name in (_REPEATS, _CHOSEN):
        declared = {"sym_name": f'"{name}"', "sym_visibility": '"private"', "type": "i32"}
        starts = {"is_mutable": "", "initial_value": "0 : i32"}
        module.root.body.insert(0, _op("util.global", [], None, {**declared, **starts}))
        argument = Value("i32", entry.body)
        entry.body.arguments.insert(0, argument)
        entry.body.insert(0, _op("util.global.store", [argument], None, {"global": f"@{name}"}))
    entry.unset("arg_attrs", "tied_operands")
    update_signature(entry)
    return found == set(numbers.values())


def _repeat(dispatch: Op, number: int, barrier: Op) -> None:
    """Add `for _ in range(repeats if chosen == number else 0): barrier; dispatch`."""
    zero, one, own = (
        _op("arith.constant", [], "i32", {"value": f"{value} : i32"}) for value in (0, 1, number)
    )
    chosen, repeats = (
        _op("util.global.load", [], "i32", {"global": f"@{name}"}) for name in (_CHOSEN, _REPEATS)
    )
    is_chosen = _op("arith.cmpi", [*chosen.results, *own.results], "i1", {"predicate": _EQUAL})
    count = _op("arith.select", [*is_chosen.results, *repeats.results, *zero.results], "i32")
    loop = _op("scf.for", [*zero.results, *count.results, *one.results], None)
    loop.regions = [Region(loop)]
    loop.regions[0].blocks.append(Block(loop.regions[0]))
    loop.body.add_argument("i32")
    command_buffer = dispatch.operands[0]
    loop.body.insert(
        0,
        _op(_BARRIER, [command_buffer], None, dict(barrier.entries())),
        _op(dispatch.name, dispatch.operands, None, dict(dispatch.entries())),
        _op("scf.yield", [], None),
    )
    block = dispatch.block
    assert block is not None
    added = (zero, one, own, chosen, repeats, is_chosen, count, loop)
    block.insert(block.ops.index(dispatch) + 1, *added)


def _op(
    name: str, operands: list[Value], result: str | None, entries: Mapping[str, str] | None = None
) -> Op:
    op = Op(name, operands, [result] if result else [])
    op.attributes = entries or {}  # which every release takes in the place of properties
    return op
