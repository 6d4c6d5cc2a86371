"""Finds the Torch op that has no lowering, when the error names a constant that feeds it.

Torch's last conversion pass stops at the first Torch op that is left. The constants and lists that
such an op uses are left too, and come before it. Only a dump of the failed pass shows the op.
"""

import re

from triage.classifiers.cause import Cause

LAST_TORCH_PASS = "FinalizingBackendTypeConversion"
UNNAMED = "failed to legalize an unnamed Torch operation"

# Ops that only feed other ops, and are left over because those are:
#   torch.constant.int
_BYSTANDER = (
    r"torch\.(?:constant\.\w+|prim\.(?:List|Tuple)Construct|derefine|v?tensor\.literal"
    r"|tensor_static_info_cast|symbolic_int|bind_symbolic_shape)\b|torch_c\.\w+"
)


def blames_bystander(cause: Cause) -> bool:
    """Whether the error names an op that only feeds the one at fault.

    An op that is explicitly marked illegal was meant to be lowered by that pass, and so is at
    fault.
    """
    pattern = rf"failed to legalize operation '(?:{_BYSTANDER})'(?! that was explicitly)"
    return re.search(pattern, cause.text) is not None


def leftover_op(line: str) -> str | None:
    """The name of the op on a line of a dump, if it is a Torch op that does work of its own."""
    found = re.match(r'(?:%[^=]+= )?"?(torch\.[\w.]+)', line)
    return found[1] if found and not re.match(_BYSTANDER, found[1]) else None
