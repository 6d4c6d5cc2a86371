"""Work or vectors cannot be spread over workgroups, subgroups or threads."""

import re

from triage.classifiers.cause import Cause
from triage.classifiers.failure import Kind
from triage.classifiers.generalize import generalize
from triage.classifiers.rule import Classifier, Rule


def _undistributed_write(cause: Cause) -> str:
    """Keeps the op, which is all that tells these bugs apart.

    Reports of one bug name one op, while a `linalg.generic` left outside the workgroup loop and
    a stray `vector.transfer_write` come from different bugs. Only the stores that one write is
    lowered to count as one op, since its shape chooses among them.
    """
    stores = r"'(?:vector\.(?:store|maskedstore|scatter)|memref\.store)'"
    return generalize(re.sub(stores, "store", cause.text))


CLASSIFIER = Classifier(
    Kind.DISTRIBUTION,
    "Code generation could not spread this dispatch's work over workgroups, subgroups or threads.",
    (
        Rule(r"write affecting operations on", _undistributed_write),
        Rule(
            r"Vector shape: .* does not match the layout", "vector shape does not match the layout"
        ),
        # Not the name of an op or of an attribute, which any error may quote.
        Rule(r"(?i)(?<![\w.-])(?:un)?distribut(?:e|ed|ion|ing|able)\b(?![_.]\w)"),
        Rule(r"(?i)concrete layout|layout (?:conflict|analysis)|rank of layout|thread layout"),
        Rule(r"(?:infer|derive|set|resolve) (?:intrinsic |the )?layouts?\b(?! for an)"),
        Rule(r"missing layout for|Could not divide bounds|subgroup basis|Vector shape mismatch"),
        Rule(r"(?i)\b(?:anchor|nested layout|vector layout|mma schedule)|'iree_vector_ext\.to_"),
        Rule(r"'scf\.forall' op .*mapp(?:ing|ed)|(?:thread|warp|lane|workgroup) mapp(?:ing|ed)"),
        Rule(r"mapping must be|scf\.forall .*(?:lowers? to workgroup|id mappings)|to invocations"),
    ),
)
