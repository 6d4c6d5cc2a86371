"""The versions of a program that the search could come to compile."""

from triage.commands.reduce.search.candidate import Candidate
from triage.reducers import REDUCERS
from triage.reducers.edit import Context, Edit, apply_edits


def _proposed(reducer, version):
    edits = reducer.propose(version.module, Context(may_rewrite=True, is_vague=True))
    return [each for each in edits if isinstance(each, Edit)]


def after_one_edit(version):
    """Of the sizes for an axis, only the smallest that is allowed."""
    found = {}
    for reducer in REDUCERS:
        for edit in _proposed(reducer, version):
            key = edit.key[:-1] if reducer.name == "shrink-sizes" else edit.key
            if key not in found:
                edited = Candidate(apply_edits(version.module, [edit]))
                if edited.improves_on(version):
                    found[key] = edited
    return list({each.text: each for each in found.values()}.values())


def after_many_edits(version, random):
    for reducer in random.choices(REDUCERS, k=40):
        if edits := _proposed(reducer, version):
            edited = Candidate(apply_edits(version.module, [random.choice(edits)]))
            version = edited if edited.improves_on(version) else version
    return version
