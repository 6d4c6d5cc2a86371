"""Hooks on `iree.runtime` that learn what each context holds: modules, a device and parameters.

The runtime's objects take neither attributes nor weak references, and to hold one would keep it
alive. So they are known by their `id`. An id can come back for a later object, but every way to
make such an object is observed, and so replaces the entry.
"""

from __future__ import annotations

import atexit
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from . import store
from .compiles import compile_that_made
from .patching import Observation, observe
from .records import PARAMETERS
from .runs import Context, RunRecorder

# A larger parameter file is left where it is, since to copy it would slow the script. If it has
# changed by the time that the command ends, its runs are not examined.
_MAX_COPIED_PARAMETER_BYTES = 512 << 20

_uris: dict[int, str] = {}  # of drivers and devices
_files: dict[int, list[Path]] = {}  # of parameter indices
_providers: dict[int, str] = {}  # the names of their records
_modules: dict[int, dict[str, Any]] = {}  # what each module adds to a context
_contexts: dict[int, Context] = {}


def patch_runtime(runtime: Any) -> None:
    recorder = RunRecorder(runtime)

    def invoking(context: Any, function: Any, inputs: Any, outputs: Any) -> Observation:
        return recorder.record(_contexts.get(id(context)) or Context(), function, inputs, outputs)

    for table in (_modules, _contexts):  # they may hold a device
        atexit.register(table.clear)
    observe(runtime.VmContext, "invoke", invoking)
    observe(runtime.VmContext, "__init__", _creating_context)
    observe(runtime.VmContext, "register_modules", _registering)
    for name in ("copy_buffer", "wrap_buffer", "from_buffer", "from_flatbuffer"):
        observe(runtime.VmModule, name, _loading_buffer, is_static=True)
    observe(runtime.VmModule, "mmap", _loading_file, is_static=True)
    observe(runtime.system_setup, "get_cached_hal_driver", _getting_driver)
    for name in ("create_default_device", "create_device", "create_device_by_uri"):
        observe(runtime.HalDriver, name, _creating_device)
    for owner in (runtime, runtime._binding):
        observe(owner, "create_hal_module", _creating_hal_module)
        observe(owner, "create_io_parameters_module", _creating_parameters_module)
    observe(runtime.ParameterIndex, "__init__", _creating_index)
    observe(runtime.ParameterIndex, "load", _loading_index)
    observe(runtime.ParameterIndex, "create_provider", _creating_provider)


def _creating_context(context: Any, instance: Any, modules: Any = None) -> Observation:
    _contexts[id(context)] = Context()
    return _registering(context, modules or ())


def _registering(context: Any, modules: Sequence[Any]) -> Observation:
    known = _contexts.setdefault(id(context), Context())
    for module in modules:
        about = _modules.get(id(module), {})
        if about.get("name") != module.name:  # it is of a kind that no hook sees being made
            continue
        known.compiles[module.name] = about.get("compile")
        known.parameters += about.get("parameters", [])
        if "uri" in about:
            known.uri, known.device = about["uri"], about["device"]
    _, error = yield
    if isinstance(error, Exception):
        cause = str(error).partition("\n")[0]
        where = f" in {test}" if (test := store.current_test()) else ""
        store.leave_notice("load", f"the runtime refused to load a module{where}: {cause}")


def _describe(module: Any, **about: Any) -> None:
    if module is not None:
        _modules[id(module)] = {"name": module.name, **about}


def _loading_buffer(instance: Any, buffer: Any, *args: Any, **options: Any) -> Observation:
    module, _ = yield
    _describe(module, compile=module and compile_that_made(buffer))


def _loading_file(instance: Any, filepath: Any, *args: Any, **options: Any) -> Observation:
    module, _ = yield
    _describe(module, compile=module and compile_that_made(Path(filepath)))


def _getting_driver(device_uri: str, *args: Any, **options: Any) -> Observation:
    driver, _ = yield
    _uris[id(driver)] = device_uri.partition(":")[0]


def _creating_device(driver: Any, *args: Any, **options: Any) -> Observation:
    device, _ = yield
    uri = args[0] if args else options.get("device_uri")
    _uris[id(device)] = uri if isinstance(uri, str) else _uris.get(id(driver), "")


def _creating_hal_module(
    instance: Any, device: Any = None, devices: Any = None, *args: Any, **options: Any
) -> Observation:
    module, _ = yield
    device = device or (devices[0] if devices else None)
    uri = _uris.get(id(device), "")
    # The device is needed only to copy buffers that the host cannot map.
    _describe(module, uri=uri, device=None if uri.startswith("local-") else device)


def _creating_parameters_module(instance: Any, *providers: Any) -> Observation:
    module, _ = yield
    _describe(module, parameters=[_providers.get(id(each), "") for each in providers])


def _creating_index(index: Any) -> Observation:
    _files[id(index)] = []
    yield


def _loading_index(index: Any, file_path: Any, *args: Any, **options: Any) -> Observation:
    _, error = yield
    if error is None:
        _files.setdefault(id(index), []).append(Path(file_path).absolute())


def _creating_provider(index: Any, scope: str = "", **options: Any) -> Observation:
    provider, error = yield
    if error is not None:
        return
    _providers[id(provider)] = ""
    size, files = sum(entry.length for _, entry in index.items()), _files.get(id(index))
    is_copied = size <= _MAX_COPIED_PARAMETER_BYTES or not files
    record = store.new_record(PARAMETERS, size if is_copied else 0)
    if is_copied or not files:
        files = [record.attachment(store.ARCHIVE_SUFFIX)]
        index.create_archive_file(str(files[0]))
    dated = {str(file): None if is_copied else file.stat().st_mtime_ns for file in files}
    record.begin({"scope": scope, "files": dated, "test": store.current_test()})
    _providers[id(provider)] = record.path.stem
