"""Explains why two builds of one input make different numbers of dispatches."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from triage.compiler.blame import SourceOp
from triage.compiler.dispatch_list import Dispatch, SourceIndex
from triage.compiler.dispatch_pairs import added_and_removed, unmatched
from triage.system.plurals import counted

_MAX_SUMMARIES = 3
# For the ops of an origin, the roots of the dispatches into which they are fused.
_Hosts = dict[tuple[SourceOp, ...], list[str]]


@dataclass(frozen=True)
class TracedDispatch:
    """A dispatch's name, and the user's ops in it with the root first."""

    name: str
    source: tuple[SourceOp, ...]

    @classmethod
    def of(cls, dispatch: Dispatch, index: SourceIndex) -> "TracedDispatch":
        return cls(dispatch.name, tuple(index.source_of([dispatch])))

    def to_json(self) -> dict[str, Any]:
        return {"name": self.name, "source": [op.to_json() for op in self.source]}


@dataclass(frozen=True)
class DispatchChange:
    """The dispatches that appeared and went, and `sentences` that say so by the user's ops."""

    added: tuple[TracedDispatch, ...] = ()
    removed: tuple[TracedDispatch, ...] = ()
    sentences: tuple[str, ...] = ()

    @classmethod
    def unknown(cls, why: str) -> "DispatchChange":
        return cls(sentences=(f"cannot tell which dispatches changed: {why}",))

    def first_sentences(self, most: int) -> list[str]:
        """At most so many sentences, and then one that counts the rest."""
        if len(self.sentences) <= most + 1:
            return list(self.sentences)
        rest = len(self.sentences) - most
        return [*self.sentences[:most], f"and {rest} more changes, which the JSON lists"]

    def to_json(self) -> dict[str, Any]:
        return {
            "added": [each.to_json() for each in self.added],
            "removed": [each.to_json() for each in self.removed],
            "explanation": list(self.sentences),
        }


def explain_change(
    before: Sequence[Dispatch], after: Sequence[Dispatch], index: SourceIndex
) -> DispatchChange:
    """Compare two lists of dispatches. What moved the count in its direction is told first."""
    added, removed = added_and_removed(before, after)
    changed = [*added, *removed] if len(after) >= len(before) else [*removed, *added]
    roots = dict.fromkeys((each.root, each.in_initializer) for each in changed)
    comparison = _Comparison(
        before, after, added, removed, _hosts(before, index), _hosts(after, index)
    )
    # The layers of a model change alike, so sentences that differ only in their places are one.
    alike: dict[tuple[str, ...], list[str]] = {}
    for root, in_initializer in roots:
        predicate, host = comparison.what_became_of(root, in_initializer, index.at(root))
        origins = [root] if host is None else [root, host]
        first, *others = (_in_words(index.at(origin)) for origin in origins)
        ops = (op.op for origin in origins for op in index.at(origin))
        alike.setdefault((predicate, *ops), []).append(" ".join([first, predicate, *others]))
    return DispatchChange(
        tuple(TracedDispatch.of(each, index) for each in added),
        tuple(TracedDispatch.of(each, index) for each in removed),
        tuple(
            f"{first}, and {len(more)} more like it" if more else first
            for first, *more in alike.values()
        ),
    )


def compare_summaries(
    before: Sequence[Dispatch], after: Sequence[Dispatch], index: SourceIndex
) -> DispatchChange:
    """Compare the dispatches of two versions of an input, whose origins cannot be matched.

    Only the compiler's summaries are left to go by, and `index` knows only the ops of `after`.
    """
    added = unmatched(after, before, lambda each: each.summary)
    removed = unmatched(before, after, lambda each: each.summary)
    sentences = ["the input itself has changed, so the dispatches are matched only by their names"]
    sentences += [f"{each.name} is new, for {_in_words(index.at(each.root))}" for each in added]
    sentences += [f"{each.name} is gone" for each in removed]
    return DispatchChange(
        tuple(TracedDispatch.of(each, index) for each in added),
        tuple(TracedDispatch(each.name, ()) for each in removed),
        tuple(sentences),
    )


@dataclass(frozen=True)
class _Comparison:
    before: Sequence[Dispatch]
    after: Sequence[Dispatch]
    added: Sequence[Dispatch]
    removed: Sequence[Dispatch]
    hosts_before: _Hosts
    hosts_after: _Hosts

    def what_became_of(
        self, root: str, in_initializer: bool, ops: tuple[SourceOp, ...]
    ) -> tuple[str, str | None]:
        """A predicate for the `ops` at `root`, and the origin of any op that ends it."""

        def own(dispatches: Sequence[Dispatch]) -> list[Dispatch]:
            return [d for d in dispatches if (d.root, d.in_initializer) == (root, in_initializer)]

        had, has = len(own(self.before)), len(own(self.after))
        old_hosts, new_hosts = self.hosts_before.get(ops, []), self.hosts_after.get(ops, [])
        if not had and (left := [host for host in old_hosts if host not in new_hosts]):
            return "is no longer fused into", left[0]
        if not has and (joined := [host for host in new_hosts if host not in old_hosts]):
            return "is now fused into", joined[0]
        where = " in an initializer" if in_initializer else ""
        if had and has:
            changed = own(self.added if has > had else self.removed)
            takes = f"now takes {counted(has, 'dispatch')}{where} instead of {had}"
            return f"{takes} ({_kinds(changed)})", None
        number = "a dispatch" if had + has == 1 else f"{had + has} dispatches"
        verb = "now has" if has else "no longer has"
        kinds = _kinds(own(self.added if has else self.removed))
        return f"{verb} {number}{where or ' of its own'} ({kinds})", None


def _hosts(dispatches: Sequence[Dispatch], index: SourceIndex) -> _Hosts:
    """Go by ops and not by origins, since a merged op leaves only the origins of its body."""
    hosts: _Hosts = {}
    for each in dispatches:
        for ops in dict.fromkeys(map(index.at, each.fused)):
            if ops and ops != index.at(each.root):
                hosts.setdefault(ops, []).append(each.root)
    return hosts


def _kinds(dispatches: Sequence[Dispatch]) -> str:
    """The compiler's words for these dispatches, without the shapes and types that follow them."""
    kinds = []
    for each in dispatches:
        words = each.summary.split("_")
        sized = (at for at, word in enumerate(words) if at and not word[:1].islower())
        kinds.append("_".join(words[: next(sized, None)]) or each.name)
    return ", ".join(list(dict.fromkeys(kinds))[:_MAX_SUMMARIES])


def _in_words(ops: Sequence[SourceOp]) -> str:
    if not ops:
        return "an op of unknown source"
    return f"{ops[0].op} ({ops[0].place})" if len(ops) == 1 else f"one of the ops at {ops[0].place}"
