import functools
import math

from hypothesis import given
from hypothesis import strategies as st

from triage.commands.bisect.searched_flags import group_flags
from triage.commands.bisect.subsets import independent_subsets, smallest_subset
from triage.symptoms.symptom import Verdict

SAME, PASSES, OTHER = Verdict


def singly(count):
    return [frozenset([at]) for at in range(count)]


def fails_with(*causes):
    return functools.cache(lambda subset: SAME if any(c <= subset for c in causes) else PASSES)


@given(st.integers(1, 300), st.data())
def test_finds_the_culprits_in_logarithmic_trials(count, data):
    culprits = data.draw(st.frozensets(st.integers(0, count - 1), max_size=4))
    ask = fails_with(culprits)
    assert independent_subsets(singly(count), ask, SAME) == [culprits]
    assert ask.cache_info().misses <= len(culprits) * (math.ceil(math.log2(count)) + 2) + 2


def test_every_pair_among_32_flags_leaves_room_within_25_compiles():
    for pair in (frozenset([a, b]) for a in range(32) for b in range(a)):
        ask = fails_with(pair)
        assert independent_subsets(singly(32), ask, SAME) == [pair]
        assert ask.cache_info().misses <= 16


@given(
    st.lists(st.sampled_from(Verdict), min_size=64, max_size=64), st.sampled_from([SAME, PASSES])
)
def test_whatever_the_compiler_does_the_answer_was_seen_and_is_minimal(table, wanted):
    table[-1] = wanted

    def ask(subset):
        return table[sum(1 << at for at in subset)]

    for found in independent_subsets(singly(6)[1:], ask, wanted, setup=frozenset([0])):
        assert ask(found) is wanted
        assert all(ask(found - {at}) is not wanted for at in found)


@given(st.permutations(range(12)), st.booleans())
def test_flags_that_need_each_other_stay_or_go_together(order, pair_is_to_blame):
    one, other, culprit = order[:3]
    cause = {one, other} if pair_is_to_blame else {culprit}

    def ask(subset):
        if (one in subset) != (other in subset):
            return OTHER
        return SAME if cause <= subset else PASSES

    assert smallest_subset(singly(12), ask, SAME) == cause


def test_a_single_flag_beats_an_earlier_pair():
    assert independent_subsets(singly(9), fails_with({0, 1}, {7}), SAME) == [{7}, {0, 1}]


def test_an_overridden_value_is_not_blamed():
    flags = ["--level=3", "--fuse", "--level=0"]

    def ask(subset):
        level = [flags[at] for at in sorted(subset) if at != 1][-1:]
        return SAME if level == ["--level=3"] or 1 in subset else PASSES

    groups, setup = group_flags(flags)
    assert independent_subsets(groups, ask, SAME, setup) == [{1}]
