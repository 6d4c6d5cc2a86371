"""The flags that follow from what a file is."""

import re

from triage.formats.inputs.paths import base_name

ZERO_FILL = "--iree-util-zero-fill-elided-attrs"

# As `--dump-compilation-phases-to` names its files.
_PHASE_DUMP = re.compile(
    r"\.\d+\.(input|abi|preprocessing|global-optimization|dispatch-creation|flow|stream"
    r"|executable-(?:sources|configurations|targets)|hal|vm)\.mlir(?:bc|\.txt)?$"
)
_VARIANT = re.compile(r'^[ \t]*"?hal\.executable\.variant[ "]', re.MULTILINE)
# A program with a hand-written executable still has to go through the earlier phases.
_EARLY_DISPATCH = re.compile(r'\b(?:flow|stream\.async|stream\.tensor)\.dispatch(?: @|"\()')


def inferred_flags(name: str, sample: str) -> tuple[str, ...]:
    """Where to resume. A dump names its own target, so that takes no flag."""
    if phase := _PHASE_DUMP.search(name):
        return (f"--compile-from={phase[1]}",)
    if not _VARIANT.search(sample) or _EARLY_DISPATCH.search(sample):
        return ()
    configured = base_name(name).startswith("configured_") and "translation_info" in sample
    return (f"--compile-from=executable-{'configurations' if configured else 'sources'}",)


def has_elided_weights(sample: str) -> bool:
    return "dense_resource<__elided__>" in sample
