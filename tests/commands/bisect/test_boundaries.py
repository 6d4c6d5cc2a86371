import math

from hypothesis import given
from hypothesis import strategies as st

from triage.commands.bisect.boundaries import Boundary, boundaries, search_line
from triage.symptoms.symptom import Verdict

SAME, PASSES, OTHER = Verdict


@given(st.integers(2, 10**12), st.booleans(), st.data())
def test_finds_a_change_in_either_direction_in_logarithmic_trials(count, breaks, data):
    edge = data.draw(st.integers(1, count - 1))
    tried = search_line(count, lambda at: SAME if (at >= edge) == breaks else PASSES, max_misses=1)
    assert boundaries(tried) == [Boundary(edge - 1, edge) if breaks else Boundary(edge, edge - 1)]
    assert len(tried) <= math.ceil(math.log2(count)) + 2


@given(st.lists(st.sampled_from(Verdict), min_size=1, max_size=20))
def test_a_boundary_holds_and_only_unknowns_lie_inside_it(line):
    for found in boundaries(search_line(len(line), line.__getitem__, max_misses=20)):
        assert (line[found.passes], line[found.fails]) == (PASSES, SAME)
        assert all(line[at] is OTHER for at in found.between)


@given(st.integers(1, 9), st.integers(1, 9), st.data())
def test_unknowns_anywhere_do_not_hide_the_change(good, bad, data):
    line = [PASSES] * good + [SAME] * bad
    for at in data.draw(st.lists(st.integers(0, good + bad), max_size=4)):
        line.insert(at, OTHER)
    (found,) = boundaries(search_line(len(line), line.__getitem__, max_misses=20))
    assert found.fails == line.index(SAME)


def test_two_failing_ends_need_no_more_trials():
    assert len(search_line(100, lambda at: SAME, max_misses=20)) == 2


def test_gives_up_on_a_line_with_no_answers():
    assert len(search_line(10**9, lambda at: OTHER, max_misses=5)) == 7
    assert len(search_line(10**9, lambda at: OTHER, 5, skip_between=lambda low, high: True)) == 2
