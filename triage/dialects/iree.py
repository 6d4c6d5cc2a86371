"""IREE's own dialects."""

import re

from triage.ir.model import Op

SUBSPAN = "hal.interface.binding.subspan"
PUSH_CONSTANT = "hal.interface.constant.load"
ORDINAL = "dispatch.workload.ordinal"
BINDING_TYPE = re.compile(r"!(\w+)\.dispatch\.tensor<(\w+):(.*)>")


def is_configured(op: Op) -> bool:
    """Its tile sizes and promoted operands would go stale if its operands or body changed."""
    return op.get("lowering_config") is not None or op.get("compilation_info") is not None
