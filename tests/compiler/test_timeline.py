"""The parsers of dump headers, fed in pieces of any size and under a clock that the test moves."""

import pytest
from hypothesis import given, strategies

from triage.compiler import timeline
from triage.compiler.timeline import Sizes, Step, Timeline

HEADERS = {
    "older": "// -----// IR Dump {} ns::{}Pass ({}) //----- //\n",
    "newer": "// -----// IR Dump {} ns::{}Pass: {}{{size=4}} //----- //\n",
}


def dump(form, when, name, *lines):
    return (HEADERS[form].format(when, name.title(), name) + "\n".join(lines) + "\n\n").encode()


@pytest.mark.parametrize("form", HEADERS)
def test_a_pass_is_charged_without_those_inside_it(form, monkeypatch):
    now = [0.0]
    monkeypatch.setattr(timeline.time, "monotonic", lambda: now[0])
    executable, function = "hal.executable private @d0 {...}", "func.func @f() {...}"
    seen = Timeline()
    for now[0], when, name, op in [
        (0, "Before", "translate", executable),
        (1, "Before", "tile", function),
        (5, "After", "tile", function),
        (7, "After", "translate", executable),
        (8, "Before", "serialize", "hal.executable private @linked {...}"),
    ]:
        seen.feed(dump(form, when, name, op))
    now[0] = 18
    assert (seen.running, seen.quiet_seconds) == (["serialize"], 10)
    seen.charge()
    assert seen.passes == {"translate": 3, "tile": 4, "serialize": 10}
    assert seen.executables["d0"] == 7 and seen.translated == {"d0"}


@given(
    strategies.lists(strategies.integers(1, 9), min_size=1, max_size=6), strategies.integers(1, 99)
)
def test_sizes_do_not_depend_on_how_the_output_is_cut(lengths, piece):
    text = b"".join(dump("newer", "After", f"p{at}", *["op"] * n) for at, n in enumerate(lengths))
    sizes = Sizes()
    for start in range(0, len(text), piece):
        sizes.feed(text[start : start + piece])
    assert sizes.steps() == [
        Step(f"p{at}", lengths[at - 1], lengths[at]) for at in range(1, len(lengths))
    ]
