"""Hooks on `iree.compiler.api`, through which iree-turbine compiles inside the Python process.

What the hooks learn about a source, an invocation or an output is kept in an attribute of that
object, so that it lasts exactly as long.
"""

from __future__ import annotations

from pathlib import Path
from typing import Any

from .compiles import CompileRecord
from .patching import Observation, observe

# The flags that stand for the values of `PipelineType`.
_PIPELINE_FLAGS = {0: [], 1: ["--compile-mode=hal-executable"], 2: ["--compile-mode=precompile"]}
_BYTECODE_MAGIC = b"ML\xefR"


def patch_compiler_api(api: Any) -> None:
    compiler = str(Path(api.__file__).parent.parent / "_mlir_libs" / "iree-compile")
    global_flags: list[str] = []

    def setting_global_flags(program: str, *flags: str) -> Observation:
        global_flags[:] = flags
        yield

    def compiling(invocation: Any, flags: list[str], tool: str) -> Observation:
        flags = [*global_flags, *invocation.session.get_flags(True), *flags]
        ir = getattr(invocation, "_triage_ir", None)
        record = invocation._triage_record = CompileRecord(compiler, flags, ir, tool=tool)
        if ir is None and getattr(invocation, "_triage_has_module", False):
            with api.Output.open_file(str(record.ir_file)) as output:
                invocation.output_ir_bytecode(output)
                output.keep()
        invocation._triage_ir = None  # from here on, the module is no longer its source
        has_succeeded, error = yield
        if error is None:
            record.end(None if has_succeeded else "the compiler reported a failure")

    def executing(invocation: Any, pipeline: int = 0) -> Observation:
        return compiling(invocation, _PIPELINE_FLAGS[int(pipeline)], "iree-compile")

    def executing_passes(invocation: Any, text_pipeline_spec: str) -> Observation:
        flag = f"--pass-pipeline=builtin.module({text_pipeline_spec})"
        return compiling(invocation, [flag], "iree-opt")

    observe(api.Source, "wrap_buffer", _wrapping_buffer, is_static=True)
    observe(api.Source, "open_file", _opening_source, is_static=True)
    observe(api.Invocation, "parse_source", _parsing)
    observe(api.Invocation, "import_module", _importing)
    observe(api.Invocation, "execute", executing)
    observe(api.Invocation, "output_vm_bytecode", _writing_module)
    observe(api.Output, "open_file", _opening_output, is_static=True)
    observe(api.Output, "map_memory", _mapping_output)
    observe(api.Invocation, "execute_text_pass_pipeline", executing_passes)
    observe(api, "_initializeGlobalCL", setting_global_flags)


def _wrapping_buffer(session: Any, buffer: Any, **options: Any) -> Observation:
    source, error = yield
    if error is None:
        ir = memoryview(buffer).cast("B")
        ends_with_zero = bytes(ir[-1:]) == b"\0" and not bytes(ir[:4]).startswith(_BYTECODE_MAGIC)
        source._triage_ir = ir[:-1] if ends_with_zero else ir


def _opening_source(session: Any, file_path: str) -> Observation:
    source, error = yield
    if error is None:
        source._triage_ir = Path(file_path).absolute()


def _parsing(invocation: Any, source: Any) -> Observation:
    invocation._triage_ir = getattr(source, "_triage_ir", None)
    invocation._triage_has_module, _ = yield


def _importing(invocation: Any, module_op: Any) -> Observation:
    _, error = yield
    invocation._triage_has_module = error is None and module_op is not None


def _opening_output(file_path: str) -> Observation:
    output, error = yield
    if error is None:
        output._triage_file = Path(file_path).absolute()


def _writing_module(invocation: Any, output: Any) -> Observation:
    _, error = yield
    record = getattr(invocation, "_triage_record", None)
    if error is not None or record is None:
        return
    if not hasattr(output, "_triage_file"):
        output._triage_record = record
    elif output._triage_file.is_file():
        record.made(output._triage_file)


def _mapping_output(output: Any) -> Observation:
    memory, error = yield
    if error is None and (record := vars(output).pop("_triage_record", None)):
        record.made(memory)
