"""Gives symbols short, neutral names. A model's own names can give away what it is."""

import itertools
from collections.abc import Iterator

from triage.ir.model import Module
from triage.ir.structure import rename_symbol_uses, symbol_name
from triage.ir.text_edits import rewrite_text
from triage.reducers.edit import Batch, Context, Edit, Reducer, edit
from triage.reducers.rewrites.draft import Draft

# The first letter of a new name, by the last word of the op's name. Any other symbol gets `m`.
_STEMS = {"executable": "e", "variant": "v", "export": "f", "func": "f", "global": "g"}


def _propose(module: Module, context: Context) -> Iterator[Edit]:
    stems: dict[str, str] = {}
    for op in module.walk():
        # An external function is linked by its name.
        is_external = bool(op.regions) and not any(op.blocks()) and "func" in op.name
        if (name := symbol_name(op)) and not is_external:
            stems.setdefault(name, _STEMS.get(op.name.rpartition(".")[2], "m"))
    yield from (edit(_rename, name, stem) for name, stem in stems.items() if len(name) > 2)


def _rename(draft: Draft, old: str, stem: str) -> None:
    taken = {symbol_name(op) for op in draft.module.walk()}
    numbered = (f"{stem}{number}" for number in itertools.count(1))
    new = next(name for name in itertools.chain([stem], numbered) if name not in taken)
    for op in draft.module.walk():
        if symbol_name(op) == old:
            op.set("sym_name", f'"{new}"')
    rewrite_text(draft.module.root, lambda t: rename_symbol_uses(t, old, new) if "@" in t else t)
    if old in draft.used_symbols:  # which is cached, and later edits of the batch read it
        draft.used_symbols.add(new)


REDUCER = Reducer("short-names", _propose, Batch.ALL, is_cosmetic=True)
