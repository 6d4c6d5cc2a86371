"""Records the calls of compiled functions, of which a training loop makes thousands.

Every call's inputs are written before it runs, and its results after. But the next call of the same
function writes over that record, unless it is one to keep. So the latest call is always there,
whenever the process dies. The calls to keep are the first few, those whose number is a power of
two, the first with each set of shapes, the first with each error, and the first that returns NaN.
"""

from __future__ import annotations

import contextlib
import os
from pathlib import Path
from typing import Any

from . import store
from .patching import Observation
from .records import RUN, RecordWriter

# These are judgements: enough calls for a loop over a small set of test inputs, and few enough to
# leave room for other functions.
FIRST_CALLS = 16
_FIRST_CALLS_BYTES = 64 << 20
_MAX_NOVELTIES = 16
_MAX_ERROR_CHARACTERS = 2000
# An asynchronous call's inputs are usually ready. If they are not, the script may be the one that
# has yet to signal them, so the wait is short. Its results come by themselves.
_INPUT_WAIT_NANOSECONDS, _RESULT_WAIT_NANOSECONDS = 10**8, 10**10
_ASYNC = "$async"
_NUMPY_FLOATS = {"FLOAT_16": "f2", "FLOAT_32": "f4", "FLOAT_64": "f8"}


class Context:
    """What one `VmContext` holds. `compiles` names the record of each module's compile, if any."""

    def __init__(self) -> None:
        self.compiles: dict[str, str | None] = {}
        self.parameters: list[str] = []
        self.uri = ""
        self.device: Any = None
        self.calls = 0


class _Function:
    """The calls of one function within one test. Each record in `spare` may be written over."""

    def __init__(self) -> None:
        self.calls = self.kept_bytes = 0
        self.spare: list[RecordWriter] = []
        self.caller = store.describe_caller()
        self._seen: dict[str, set[str]] = {}

    def is_due(self) -> bool:
        is_early = self.calls <= FIRST_CALLS and self.kept_bytes < _FIRST_CALLS_BYTES
        return is_early or self.calls & (self.calls - 1) == 0

    def is_novel(self, aspect: str, value: str) -> bool:
        """Say whether no earlier call had this value, up to a number of values for each aspect."""
        seen = self._seen.setdefault(aspect, set())
        if value in seen or len(seen) >= _MAX_NOVELTIES:
            return False
        seen.add(value)
        return True

    def record_to_write(self, size: int) -> RecordWriter:
        with contextlib.suppress(IndexError):  # another thread may take the last one first
            record = self.spare.pop()
            if os.access(record.path, os.F_OK):  # or it has been deleted, to make room
                return record
        return store.new_record(RUN, size)


class _NotSaved(Exception):
    """The values of a call are not saved. The message is a clause that says why."""


class RunRecorder:
    """Writes the records of one process's runs. `runtime` is the module `iree.runtime`."""

    def __init__(self, runtime: Any) -> None:
        import numpy

        self._runtime, self._numpy, self._octet = runtime, numpy, numpy.dtype("u1")
        members = runtime.HalElementType.__members__
        self._element_names = {int(member.value): name for name, member in members.items()}
        self._tool = str(Path(runtime.__file__).parent.parent / "_runtime_libs/iree-run-module")
        self._functions: dict[tuple[Any, ...], _Function] = {}
        os.register_at_fork(after_in_child=self._functions.clear)

    def record(self, context: Context, function: Any, inputs: Any, outputs: Any) -> Observation:
        """Observe one `VmContext.invoke`."""
        store.COUNTER.add(runs=1)
        name, compile = function.name, context.compiles.get(function.module_name)
        key = compile, name, store.current_test()
        known = self._functions.get(key) or self._functions.setdefault(key, _Function())
        known.calls += 1
        context.calls += 1
        is_kept = known.is_due()
        fields = {
            **(store.describe_caller() if is_kept else known.caller),
            "compile": compile,
            "function": name.removesuffix(_ASYNC),
            "call": known.calls,
            "is_first_in_context": context.calls == 1,
            "device": context.uri,
            "runtime": self._tool,
            "parameters": context.parameters,
            "needs": [compile, *context.parameters],
        }
        values, ready, done = _values_in(inputs), None, None
        if name.endswith(_ASYNC):
            ready, done = (self._deref(each, self._runtime.HalFence) for each in values[-2:])
            del values[-2:]
        data: list[Any] = []
        try:
            if compile is None:
                raise _NotSaved("its module was not compiled while the command was watched")
            if ready and not _wait_for(ready, _INPUT_WAIT_NANOSECONDS if is_kept else 0)[0]:
                raise _NotSaved("its inputs were not ready when it was called")
            fields["inputs"], data = self._copy(values, context, is_kept)
            shapes = [each for each in fields["inputs"] if isinstance(each, list)]
            is_kept = known.is_novel("shapes", str(shapes)) or is_kept
        except _NotSaved as reason:
            fields["not_saved"] = str(reason)
        size = sum(map(len, data))
        record = known.record_to_write(size)
        record.begin(fields, data)
        data, values = [], []  # the call may free a buffer, so no mapping may outlast its start

        _, error = yield
        if error is not None and not isinstance(error, Exception):  # Ctrl-C: it did not return
            return
        has_results = error is None and "inputs" in fields
        if has_results and name.endswith(_ASYNC):
            # With an empty fence, the script orders the work by other means.
            can_wait = done is not None and done.timepoint_count
            has_results, error = (
                _wait_for(done, _RESULT_WAIT_NANOSECONDS) if can_wait else (False, None)
            )
        ending: dict[str, Any] = {"error": error and str(error)[:_MAX_ERROR_CHARACTERS]}
        if error is not None:
            is_kept = known.is_novel("error", ending["error"]) or is_kept
        elif has_results:
            with contextlib.suppress(_NotSaved):
                ending["results"], data = self._copy(_values_in(outputs), context, is_kept)
                if self._has_nan(ending["results"], data):
                    is_kept = known.is_novel("results", "NaN") or is_kept
        record.add(ending, data)
        if is_kept:
            known.kept_bytes += size + sum(map(len, data))
        else:
            known.spare.append(record)

    def _copy(
        self, values: list[Any], context: Context, is_kept: bool
    ) -> tuple[list[Any], list[Any]]:
        """Describe each value, as a number or `[element type, shape, bytes]`, and get the bytes."""
        described: list[Any] = []
        data = []
        for value in values:
            if isinstance(value, (int, float)):
                described.append(value)
                continue
            view = self._deref(value, self._runtime.HalBufferView)
            if view is None:
                raise _NotSaved("it takes a value that is neither a tensor nor a number")
            data.append(self._bytes_of(view, context, is_kept))
            element = self._element_names.get(int(view.element_type), "")
            described.append([element, view.shape, len(data[-1])])
        return described, data

    def _bytes_of(self, view: Any, context: Context, is_kept: bool) -> Any:
        size = view.byte_length
        if not size:
            return b""
        if context.device is not None and not is_kept:  # it can take far longer than the call
            raise _NotSaved("inputs on a GPU are copied only for the calls that are kept")
        try:
            if context.device is None:
                return view.map().asarray([size], self._octet)
            on_host = self._runtime.DeviceArray(context.device, view).to_host()
            return on_host.reshape(-1).view(self._octet)
        except (RuntimeError, ValueError) as error:
            raise _NotSaved(f"one of its tensors cannot be read: {error}") from error

    def _deref(self, value: Any, kind: Any) -> Any:
        return value.deref(kind, True) if isinstance(value, self._runtime.VmRef) else None

    def _has_nan(self, described: list[Any], data: list[Any]) -> bool:
        elements = (each[0] for each in described if isinstance(each, list))
        for at, element in enumerate(elements):
            dtype = _NUMPY_FLOATS.get(element)
            if dtype and len(data[at]) and self._numpy.isnan(data[at].view(dtype)).any():
                return True
        return False


def _values_in(vm_list: Any) -> list[Any]:
    return [vm_list.get_variant(at) for at in range(len(vm_list))]


def _wait_for(fence: Any, nanoseconds: int) -> tuple[bool, Exception | None]:
    """Say whether the fence was reached in time, and with what error its work has failed."""
    try:
        return fence.wait(timeout=nanoseconds) is not False, None
    except Exception as error:
        return False, error
