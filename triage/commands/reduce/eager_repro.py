"""Writes `repro.py`: the reduced program as a PyTorch module, compared with eager mode.

The script exports that module afresh, which may give other IR than `repro.mlir`. So it is run in
the watched script's Python, and joins the bundle only if it shows the same failure. This needs the
extra `[run]`.
"""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from triage.bundle.contents import BundleFile, Part, RealValues, RunData
from triage.bundle.files import PYTORCH_SCRIPT
from triage.classifiers import Kind, classify
from triage.classifiers.kinds.runtime_error import run_failure
from triage.commands.reduce.extras.extra import Reduced
from triage.compiler.case import QUICK_STACKS
from triage.compiler.launch.watched import run_script
from triage.compiler.loading import with_splats
from triage.compiler.program import Program, entry_names
from triage.compiler.symbols import can_name_frames, name_frames
from triage.numerics.tensors import Tensor, converted, is_inexact, is_native, spell_number, widened
from triage.references.pytorch import PyTorch
from triage.references.reference import RunScope, Unsupported
from triage.references.torch_steps import python_number
from triage.symptoms.running.report import RunReport
from triage.symptoms.running.runs import report_of
from triage.system.process import Limits
from triage.system.scratch import scratch_dir

# Past this, the script is no longer a few lines, and `repro.mlir` serves a reader better.
_MAX_SCRIPT_CHARACTERS = 20_000
# A tensor with more elements is written as a formula, where one fits.
_MAX_LISTED_ELEMENTS = 32
# Importing PyTorch and exporting take seconds. This allows for a busy machine.
_TIMEOUT_SECONDS = 120.0
_DYNAMIC_SIZE = 4
_MISMATCH = "IREE differs from eager mode"


@dataclass(frozen=True)
class _Example:
    """A program that fails, on which inputs, and the report of that run if it compiles."""

    program: Program
    flags: Sequence[str]
    inputs: Sequence[Tensor]
    report: RunReport | None = None


def eager_repro_part(reduced: Reduced) -> Part:
    example = _example_of(reduced)
    text = example if isinstance(example, Unsupported) else _script(example, reduced.initial.limits)
    if isinstance(text, Unsupported):
        reason = text.reason
    elif not _shows_failure(text, reduced):
        reason = "exported again from PyTorch, the reduced program does not fail in the same way"
    else:
        # Its numbers are those of `run.flags` and `repro.mlir`, so it is withheld when they are.
        file = BundleFile(PYTORCH_SCRIPT, RunData(text, RealValues()))
        step = f"`python {PYTORCH_SCRIPT}` shows the same failure from PyTorch, with iree-turbine."
        return Part((file,), steps=(step,), summary=(("pytorch", f"{PYTORCH_SCRIPT} (confirmed)"),))
    return Part(summary=(("left out", f"{PYTORCH_SCRIPT}: {reason}"),))


def _example_of(reduced: Reduced) -> _Example | Unsupported:
    result, state = reduced.result, reduced.shrinker.states.get("program")
    if state is None or state.is_dump or state.case.tool != "iree-compile":
        return Unsupported("only a later form of the program shows the failure")
    packed = result.pack(state.case)
    if packed.files:
        return Unsupported("the compile reads other files")
    if reduced.oracle.traits.runs_program:
        # Without `run.flags`, nothing has decided whether the inputs may be posted.
        report = report_of(reduced.oracle.run(result.repro)[1]) if result.runtime else None
        if report is None or not report.verdict.is_fault:
            return Unsupported("the fault does not show every time")
        return _Example(report.program, packed.flags_in(""), report.inputs, report)
    module = with_splats(state.best.module)
    names = entry_names(module)
    if len(names) != 1:
        return Unsupported("the reduced program is not one function")
    program = Program(state.case, module, names[0], state.blobs, module)
    inputs = []
    for type in program.arguments:
        if type.dtype is None or type.sizes is None:
            return Unsupported(f"the reduced program takes {type.type}")
        shape = [_DYNAMIC_SIZE if size is None else size for size in type.sizes]
        # Zero is a valid index for every op.
        inputs.append(converted(np.full(shape, int(is_inexact(type.dtype))), type.dtype))
    return _Example(program, packed.flags_in(""), inputs)


def _script(example: _Example, limits: Limits) -> str | Unsupported:
    program, scope = example.program, RunScope(limits, limits)
    if any(type.is_scalar for type in program.arguments):
        return Unsupported("the reduced program takes a number, which an export would fix")
    eager = PyTorch().prepare(program, scope)
    if isinstance(eager, Unsupported):
        return Unsupported(eager.reason.replace("it ", "PyTorch ", 1))
    lines = eager.python_lines(example.inputs)
    if isinstance(lines, Unsupported):
        return Unsupported(f"PyTorch does not run the reduced program: {lines.reason}")
    steps = eager.steps
    if sum(each.size for each in steps.constants.values() if not _is_splat(each)) > 10_000:
        return Unsupported("the reduced program has too many weights")
    constants = [f"{name} = {_spelled(tensor)}" for name, tensor in steps.constants.items()]
    text = "\n".join(
        [
            '"""Shows a failure of IREE on a program that runs in eager mode."""',
            "",
            "import iree.compiler",
            *(["import iree.runtime"] if example.report else []),
            "import torch",
            "from iree.turbine import aot",
            *(
                ["from iree.turbine.runtime import Launchable"]
                if _lacks_numpy_type(example)
                else []
            ),
            *(["", *constants] if constants else []),
            "\n\nclass Repro(torch.nn.Module):",
            f"    def forward({', '.join(['self', *steps.arguments])}):",
            *(f"        {line}" for line in lines),
            f"        return {', '.join(steps.returned)}".rstrip(),
            "\n\ninputs = (",
            *(f"    {_spelled(tensor)}," for tensor in example.inputs),
            ")",
            "expected = Repro()(*inputs)",
            "",
            f"exported = aot.export(Repro(), args=inputs{_dynamic_shapes(program)})",
            f"flags = {json.dumps(list(example.flags))}",
            "binary = iree.compiler.compile_str(str(exported.mlir_module), extra_args=flags)",
            *_running(example),
            "",
        ]
    )
    if len(text) > _MAX_SCRIPT_CHARACTERS:
        return Unsupported("the failure needs too many ops or numbers to write out")
    return text


def _dynamic_shapes(program: Program) -> str:
    axes = [
        [axis for axis, size in enumerate(type.sizes or ()) if size is None]
        for type in program.arguments
    ]
    tables = (", ".join(f"{axis}: torch.export.Dim.AUTO" for axis in each) for each in axes)
    listed = ", ".join(f"{{{table}}}" for table in tables)
    return f", dynamic_shapes=[{listed}]" if any(axes) else ""


def _lacks_numpy_type(example: _Example) -> bool:
    tensors = [*example.inputs, *example.report.expected] if example.report else []
    return not all(is_native(each.dtype) for each in tensors)


def _running(example: _Example) -> Iterator[str]:
    """The lines that run the module, and compare the result that is wrong."""
    report = example.report
    if report is None:
        return
    wrong = report.differences[0] if report.differences else None
    index = f"[{wrong.result}]" if wrong and len(report.program.results) > 1 else ""
    if _lacks_numpy_type(example):
        yield "load = lambda device: iree.runtime.VmModule.copy_buffer(device.vm_instance, binary)"
        yield 'got = Launchable.from_vm_module(load, entry_point="main")(*inputs)'
        got = f"got{index}"
    else:
        driver = json.dumps(report.tested.device)
        yield f"module = iree.runtime.load_vm_flatbuffer(binary, driver={driver})"
        yield "got = module.main(*(x.numpy() for x in inputs))"
        got = f"torch.tensor(got{index}.to_host())"
    if wrong is None:
        return
    allowed = np.asarray(report.allowed[wrong.result])
    tolerance = float(allowed[np.isfinite(allowed)].max(initial=0))
    if not wrong.is_of_shape and wrong.largest_error > 0:
        tolerance = min(tolerance, wrong.largest_error / 2)
    yield "torch.testing.assert_close("
    yield f"    {got}, expected{index},"
    yield f"    rtol=0, atol={tolerance:.2g}, equal_nan=True, check_dtype=False,"
    yield f'    msg=lambda details: f"{_MISMATCH}. {{details}}",'
    yield ")"


def _is_splat(tensor: Tensor) -> bool:
    return tensor.size > 0 and bool((tensor == tensor.flat[0]).all())


def _spelled(tensor: Tensor) -> str:
    """A Python expression for the tensor, which is short for the patterns of simplified inputs."""
    shape, dtype = list(tensor.shape), f"torch.{tensor.dtype.name}"
    flat = tensor.reshape(-1)
    if _is_splat(tensor):
        return f"torch.full({shape}, {_number(flat[0])}, dtype={dtype})"
    if tensor.size > _MAX_LISTED_ELEMENTS:
        numbers = widened(flat)
        period = numbers.real.max()
        if period >= 1 and (numbers == np.arange(flat.size) % period + 1).all():
            return f"(torch.arange({flat.size}) % {period:.0f} + 1).reshape({shape}).to({dtype})"
        places = np.flatnonzero(numbers)
        if len(places) <= flat.size // 4:
            put = f"torch.tensor({places.tolist()}), {_spelled(flat[places])}"
            return f"torch.zeros({flat.size}, dtype={dtype}).put({put}).reshape({shape})"
    listed = f"torch.tensor([{', '.join(map(_number, flat))}], dtype={dtype})"
    return listed if tensor.ndim == 1 else f"{listed}.reshape({shape})"


def _number(number: np.generic) -> str:
    if number.dtype.kind == "c":
        return python_number(complex(number.item()))
    text = spell_number(number)
    return python_number(float(text)) if re.search("nan|inf|^-0$", text) else text


def _shows_failure(text: str, reduced: Reduced) -> bool:
    case, wanted = reduced.initial.case, reduced.result.failure
    assert case.captured
    toolchain, limits = case.toolchain, reduced.initial.limits
    env = {"IREE_TOOL_PATH": str(toolchain.compile.parent)}
    env.update(QUICK_STACKS if can_name_frames(toolchain) else {})
    if wanted is None or wanted.kind in (Kind.HANG, Kind.OUT_OF_MEMORY):
        return False
    with scratch_dir() as folder:
        (folder / PYTORCH_SCRIPT).write_text(text, "utf-8")
        limits = replace(limits, seconds=_TIMEOUT_SECONDS)
        outcome = run_script(case.captured.python, folder / PYTORCH_SCRIPT, limits, env)
    reduced.oracle.runner.count_compiles(1)
    if outcome.succeeded or outcome.exceeded:
        return False
    if wanted.kind is Kind.WRONG_RESULT:
        return f"AssertionError: {_MISMATCH}" in outcome.output
    if outcome.status < 0:
        return run_failure("", outcome.status, None).bug.matches(wanted.bug)
    seen = classify(name_frames(outcome.output, toolchain))
    return seen is not None and seen.bug.is_signed_like(wanted.bug)
