"""Adds `repro.py` to the bundle of a watched PyTorch script, for torch-mlir's maintainers."""

from triage.bundle.contents import Part
from triage.bundle.files import PYTORCH_SCRIPT
from triage.commands.reduce.extras.extra import Extra, Reduced
from triage.dialects import label


def _make(reduced: Reduced) -> Part | None:
    ops = reduced.initial.module.walk()
    if not reduced.initial.case.captured or not any("torch.aten." in label(op) for op in ops):
        return None
    try:
        from triage.commands.reduce.eager_repro import eager_repro_part
    except ModuleNotFoundError:  # numpy
        return Part(summary=(("left out", f"{PYTORCH_SCRIPT}: it needs the extra `[run]`"),))
    return eager_repro_part(reduced)


EXTRA = Extra(f"write and confirm {PYTORCH_SCRIPT}", _make)
