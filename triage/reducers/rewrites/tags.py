"""Tags in the IR that say which recorded tensor each argument of a function takes.

To reduce a wrong result, each candidate must be run on the right data. An argument carries the name
of its tensor in `triage.input`, and an op carries the names of its recorded results in
`triage.results`. When an op is cut out, the argument that replaces its result inherits that name.
So a candidate's text alone says what to run it on, whatever edits led to it.
"""

from collections.abc import Iterable, Mapping

from triage.dialects import holds_no_data
from triage.ir.model import Inapplicable, Op, Value
from triage.ir.syntax import entries_of, items_of, join_entries

INPUT_TAG = "triage.input"
_RESULTS_TAG = "triage.results"


def add_tags(function: Op, names: Mapping[int, str]) -> None:
    """Tag the function's arguments and ops. `names` maps a value's id to its tensor's name."""
    tables = _argument_tables(function)
    for table, argument in zip(tables, function.body.arguments, strict=True):
        if argument.id in names:
            table[INPUT_TAG] = f'"{names[argument.id]}"'
    _set_argument_tables(function, tables)
    for op in function.body.ops:
        if any(result.id in names for result in op.results):
            listed = " ".join(names.get(result.id, "-") for result in op.results)
            op.attributes = {**op.attributes, _RESULTS_TAG: f'"{listed}"'}


def remove_tags(function: Op) -> None:
    tables = _argument_tables(function)
    for table in tables:
        table.pop(INPUT_TAG, None)
    _set_argument_tables(function, tables)
    for op in function.walk():
        op.unset(_RESULTS_TAG)


def keep_only_input_tags(function: Op) -> None:
    """Drop every argument attribute except the tags."""
    tables = _argument_tables(function) if function.get("arg_attrs") else []
    kept = ({INPUT_TAG: table[INPUT_TAG]} if INPUT_TAG in table else {} for table in tables)
    _set_argument_tables(function, kept)


def argument_tags(function: Op) -> list[str]:
    """Return each argument's tag, or the empty string where it has none."""
    return [table.get(INPUT_TAG, "").strip('"') for table in _argument_tables(function)]


def tag_of(result: Value) -> str:
    """Return the name of the tensor recorded for an op's result, or the empty string."""
    op = result.producer
    if op is None:
        return ""
    names = (op.get(_RESULTS_TAG) or "").strip('"').split()
    if len(names) != len(op.results):  # an edit has dropped a result, or the op has no tag
        return ""
    return names[op.results.index(result)].strip("-")


def describe_new_argument(function: Op, like: Value) -> None:
    """Extend `arg_attrs` for an argument that is about to replace `like`.

    In a function that is run on recorded data, an op's empty or filled destination may not become
    an argument, and this raises `Inapplicable`.
    """
    tables = _argument_tables(function)
    has_data = any(INPUT_TAG in table for table in tables) or bool(tag_of(like))
    is_initial = holds_no_data(like) or (like.producer and like.producer.name == "linalg.fill")
    if has_data and is_initial:
        raise Inapplicable
    tag = tag_of(like)
    _set_argument_tables(function, [*tables, {INPUT_TAG: f'"{tag}"'} if tag else {}])


def _argument_tables(function: Op) -> list[dict[str, str]]:
    """Return `arg_attrs` as one dictionary for each argument."""
    listed = items_of(function.get("arg_attrs") or "[]")
    tables = listed or ["{}"] * len(function.body.arguments)
    return [dict(entries_of(items_of(table))) for table in tables]


def _set_argument_tables(function: Op, tables: Iterable[Mapping[str, str]]) -> None:
    texts = [f"{{{join_entries(table.items())}}}" for table in tables]
    if all(text == "{}" for text in texts):
        function.unset("arg_attrs")
    else:
        function.set("arg_attrs", f"[{', '.join(texts)}]")
