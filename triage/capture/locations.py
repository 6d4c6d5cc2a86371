"""Saves the source locations that the frameworks drop on the way to the compiler.

`str(module)`, `save_mlir` and JAX's `as_text` all print a module without its locations. So whenever
a module is printed, it is saved a second time with them, and without its weights. triage later
pairs that copy with the compiled text. The script's own text stays as it is.
"""

from __future__ import annotations

import zlib
from typing import Any

from . import store
from .patching import Observation, observe
from .records import LOCATIONS

# The limit with which triage itself loads IR, so that both sides leave out the same constants.
_MAX_CONSTANT_ELEMENTS = 1024
# A compile keeps this many of the latest copies from being deleted. One is most likely its own.
_LATEST_COPIES = 2

END_BYTES = 1 << 16

_latest: list[str] = []  # the names of their records


def latest_locations() -> list[str]:
    return list(_latest)


def patch_printing(ir: Any) -> None:
    """Patch the `ir` module of one of the copies of MLIR's Python bindings."""
    for name in ("__str__", "get_asm", "print"):
        observe(ir.Operation.__base__, name, _printing)


def _printing(printed: Any, *args: Any, **options: Any) -> Observation:
    if options.get("enable_debug_info") or printed.operation.name != "builtin.module":
        return
    result, _ = yield
    limits = {"large_elements_limit": _MAX_CONSTANT_ELEMENTS}
    if "large_resource_limit" in (printed.get_asm.__doc__ or ""):  # older releases have one limit
        limits["large_resource_limit"] = _MAX_CONSTANT_ELEMENTS
    text = printed.get_asm(binary=True, enable_debug_info=True, **limits)
    record = store.new_record(LOCATIONS, len(text))
    record.attachment(store.IR_SUFFIX).write_bytes(text)
    end = result and result[-END_BYTES:]
    checksum = end and checksum_of_end(end.encode() if isinstance(end, str) else end)
    record.begin({"test": store.current_test(), "printed": checksum})
    _latest[:] = [*_latest, record.path.stem][-_LATEST_COPIES:]


def checksum_of_end(text: bytes) -> int:
    """Tells apart texts of one program with other weights, since the weights are printed last."""
    return zlib.crc32(text[-END_BYTES:])


def patch_dynamo_passes(passes: Any) -> None:
    """Keep each node's stack trace when the `torch.compile` back end traces its graph again.

    A graph that is called loses them. One that is interpreted hands them on to the new nodes.
    """
    from torch import fx
    from torch.fx.traceback import preserve_node_meta

    functionalize = passes.functionalize

    def functionalize_keeping_lines(graph: Any, *args: Any, **options: Any) -> Any:
        def interpret(*inputs: Any) -> Any:
            interpreter = fx.Interpreter(graph)
            interpreter.extra_traceback = False
            with preserve_node_meta():
                return interpreter.run(*inputs)

        is_graph = isinstance(graph, fx.GraphModule)
        return functionalize(interpret if is_graph else graph, *args, **options)

    passes.functionalize = functionalize_keeping_lines


def patch_fx_importer(fx_importer: Any) -> None:
    """Note a failed import. It leaves no IR to reduce, but it is not the script's fault either."""

    def importing(*args: Any, **options: Any) -> Observation:
        _, error = yield
        if isinstance(error, Exception):
            cause = f"{type(error).__name__}: {error}".partition("\n")[0]
            store.leave_notice(
                "import", f"IREE's importer of PyTorch programs failed, so there is no IR: {cause}"
            )

    for name in ("import_program", "import_graph_module"):
        observe(fx_importer.FxImporter, name, importing)
