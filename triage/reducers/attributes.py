"""Drops attributes, encodings, code generation's configuration, and locations."""

from collections.abc import Iterator
from dataclasses import replace

from triage.dialects import label, optional_attributes
from triage.ir.model import Module
from triage.ir.text_edits import values_in
from triage.ir.types import shaped
from triage.reducers.edit import Batch, Context, Edit, Reducer, edit
from triage.reducers.rewrites.draft import Draft
from triage.reducers.rewrites.tags import keep_only_input_tags

# These attributes depend on each other, so they are dropped together or not at all.
_CONFIGURATION = ("lowering_config", "translation_info", "compilation_info")
_EXPORT_CONFIGURATION = ("workgroup_size", "subgroup_size", "workgroup_local_memory")


def _propose(module: Module, context: Context) -> Iterator[Edit]:
    # One edit drops an attribute from all ops of a kind, so that a long program needs few compiles.
    found: dict[tuple[str, str], None] = {}
    for op in module.walk():
        # On an op that computes something, even an optional attribute may be the cause.
        if op.results and not context.may_rewrite:
            continue
        for name in optional_attributes(op):
            text = op.get(name) or ""
            if not text.endswith("<none>") and text != '"public"':  # defaults are not printed
                found[label(op), name] = None
    yield from (edit(_drop_attribute, op_label, name) for op_label, name in found)
    if any(op.location for op in module.walk()):
        yield edit(drop_locations)
    if not context.may_rewrite:
        return
    if any(op.get(name) for op in module.walk() for name in _CONFIGURATION):
        yield edit(_drop_configuration)
    if any("encoding" in value.type for value in values_in(module.root)):
        yield edit(_drop_encodings)


def _drop_attribute(draft: Draft, op_label: str, name: str) -> None:
    for op in draft.module.walk():
        if label(op) != op_label:
            continue
        is_declaration = bool(op.regions) and not op.regions[0].blocks
        if is_declaration and name == "sym_visibility":  # a declaration may not be public
            continue
        if name == "arg_attrs":
            keep_only_input_tags(op)
        else:
            op.unset(name)


def drop_locations(draft: Draft) -> None:
    for op in draft.module.walk():
        op.location = ""
    for value in values_in(draft.module.root):
        value.location = ""


def _drop_configuration(draft: Draft) -> None:
    for op in draft.module.walk():
        op.unset(*_CONFIGURATION)
        if op.name.endswith(".export"):
            op.unset(*_EXPORT_CONFIGURATION)


def _drop_encodings(draft: Draft) -> None:
    """Remove the encoding from every type, and bypass the ops that set or unset one."""
    for value in values_in(draft.module.root):
        if (shape := shaped(value.type)) and "encoding" in shape.suffix:
            closing_brackets = ">" * shape.prefix.count("<")
            value.type = str(replace(shape, suffix=closing_brackets))
    for op in draft.module.walk():
        if op.name.endswith("set_encoding"):
            op.results[0].replace_uses(op.operands[0])


REDUCER = Reducer("drop-attributes", _propose, Batch.ALL)
