"""ONNX's own reference implementation, which shares no code with IREE. This needs `[onnx]`."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from onnx.reference import ReferenceEvaluator

from triage.compiler.loading import parse_printed
from triage.compiler.models.export import to_onnx
from triage.compiler.program import Program
from triage.compiler.runtime import Execution
from triage.ir.model import Inapplicable
from triage.numerics.tensors import Tensor, ValueType, converted
from triage.properties.running.builds import REJECTS_INPUTS, Runnable, RunScope
from triage.system.process import Outcome
from triage.system.scratch import scratch_dir


@dataclass(frozen=True)
class OnnxReference:
    label: str = "ONNX's reference runtime"

    def prepare(self, program: Program, scope: RunScope) -> Runnable | None:
        module = program.module
        if program.blobs:
            with scratch_dir() as folder:
                whole = program.edited(lambda function: None).case_in(folder)
                module = parse_printed(whole.ir.text())
        try:
            return _Evaluator(ReferenceEvaluator(to_onnx(module)), program.results)
        except (Inapplicable, RuntimeError, TypeError, ValueError):  # an op that it lacks
            return None


@dataclass(frozen=True)
class _Evaluator:
    evaluator: ReferenceEvaluator
    results: Sequence[ValueType]

    def run(self, inputs: Sequence[Tensor]) -> Execution:
        feeds = dict(zip(self.evaluator.input_names, inputs, strict=True))
        try:
            with np.errstate(all="ignore"), warnings.catch_warnings():
                warnings.simplefilter("ignore")
                results = [np.asarray(each) for each in self.evaluator.run(None, feeds)]
        except Exception as error:  # its ops raise whatever numpy does
            cause = error.__cause__ or error
            status = REJECTS_INPUTS if isinstance(cause, IndexError | ValueError) else 1
            return Execution(Outcome(status, f"{type(cause).__name__}: {cause}", 0.0))
        fitted = []
        for tensor, slot in zip(results, self.results, strict=True):
            if slot.dtype is None or not slot.has_room_for(tensor.shape):
                text = f"a result has the shape {list(tensor.shape)}, and not that of {slot.type}"
                return Execution(Outcome(REJECTS_INPUTS, text, 0.0))
            fitted.append(converted(tensor, slot.dtype))
        return Execution(Outcome(0, "", 0.0), tuple(fitted))
