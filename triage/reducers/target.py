"""Shortens the `#hal.executable.target` attribute, which can be most of a small repro's text.

It drops compiler options, MMA intrinsics and CPU features. The chip and its limits never change.
"""

import re
from collections.abc import Callable, Iterator

from triage.ir.model import Module
from triage.ir.syntax import entries_of, items_of, join_entries, read_items
from triage.ir.text_edits import rewrite_text
from triage.reducers.edit import Batch, Context, Edit, Reducer, edit
from triage.reducers.rewrites.draft import Draft

_TARGET = re.compile(r'#hal\.executable\.target<"[^"]*", "[^"]*", (?=\{)')
_INTRINSICS = re.compile(r"\b(?:scaled_)?mma = (?=\[)")
_FEATURES = re.compile(r'(?<=cpu_features = ")[^"]*')
# Options of the compiler, as opposed to facts about the hardware.
_OPTION = re.compile("resolver|tuning_spec|ukernel|debug")


def _targets(module: Module) -> list[str]:
    """Return the distinct attribute texts that hold an executable target."""
    texts = (text for op in module.walk() for _, text in op.entries())
    return list(dict.fromkeys(text for text in texts if "#hal.executable.target<" in text))


def _listed(start: re.Pattern[str], text: str) -> list[str]:
    """Return the items of every bracket that directly follows a match of `start`."""
    return [item for found in start.finditer(text) for item in read_items(text, found.end())[0]]


def _propose_options(module: Module, context: Context) -> Iterator[Edit]:
    for text in _targets(module):
        for name in filter(_OPTION.search, entries_of(_listed(_TARGET, text))):
            yield edit(_drop_option, name)


def _propose_lists(module: Module, context: Context) -> Iterator[Edit]:
    for text in _targets(module):
        yield from (edit(_drop_intrinsic, item) for item in _listed(_INTRINSICS, text))
        # Without the CPU's name, its features are all that says which chip it is.
        if re.search(r'\bcpu = "(?!generic"|")', text):
            features = ",".join(_FEATURES.findall(text)).split(",")
            yield from (edit(_drop_feature, feature) for feature in features if feature)


def _drop_option(draft: Draft, name: str) -> None:
    def without(table: str) -> str:
        entries = entries_of(items_of(table)).items()
        return f"{{{join_entries(entry for entry in entries if entry[0] != name)}}}"

    _rewrite_lists(draft, _TARGET, without)


def _drop_intrinsic(draft: Draft, intrinsic: str) -> None:
    def without(listed: str) -> str:
        return f"[{', '.join(item for item in items_of(listed) if item != intrinsic)}]"

    _rewrite_lists(draft, _INTRINSICS, without)


def _drop_feature(draft: Draft, feature: str) -> None:
    def without(listed: re.Match[str]) -> str:
        return ",".join(each for each in listed[0].split(",") if each != feature)

    rewrite_text(draft.module.root, lambda text: _FEATURES.sub(without, text))


def _rewrite_lists(draft: Draft, start: re.Pattern[str], rewrite: Callable[[str], str]) -> None:
    """Pass every bracket that directly follows a match of `start` through `rewrite`."""

    def in_text(text: str) -> str:
        for found in reversed(list(start.finditer(text))):
            end = read_items(text, found.end())[1]
            text = text[: found.end()] + rewrite(text[found.end() : end]) + text[end:]
        return text

    rewrite_text(draft.module.root, in_text)


OPTIONS = Reducer("target-options", _propose_options, Batch.ALL)
LISTS = Reducer("target-lists", _propose_lists, Batch.ALL)
