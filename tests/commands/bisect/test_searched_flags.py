import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from triage.commands.bisect.culprits import implied_flags
from triage.commands.bisect.searched_flags import parse_searched
from triage.compiler.flag_names import known_flags
from triage.errors import TriageError

PIPELINE = "--pipeline=builtin.module(a{x=1,y=2}, b)"


@pytest.mark.parametrize(
    ("given_flags", "flags"),
    [
        (["--a", "3", "--b"], ("--a=3", "--b")),
        (["--a 3 -b=x"], ("--a=3", "-b=x")),
        ([PIPELINE, "--path=../x"], (PIPELINE, "--path=../x")),
        (["--a=1", "--a=2"], ("--a=1", "--a=2")),
    ],
)
def test_a_flag_stays_with_its_value(given_flags, flags):
    searched = parse_searched(given_flags)
    assert (searched.flags, searched.values) == (flags, None)


@pytest.mark.parametrize(
    ("given_flags", "values"),
    [
        (["--a=3..1"], "1 2 3"),
        (["--a=-1..0"], "-1 0"),
        (["--a=O0..O2"], "O0 O1 O2"),
        (["--a={x, y}"], "x y"),
        (["--a=x", "--a=y", "--a=z"], "x y z"),  # what a shell makes of {x,y,z}
    ],
)
def test_values(given_flags, values):
    found = parse_searched(given_flags).values
    assert [found.spelled(at) for at in range(len(found))] == [f"--a={v}" for v in values.split()]


@pytest.mark.parametrize("given_flags", [["iree-opt-level=O3"], [""], ["--a=1..2", "--b={x,y}"]])
def test_mistakes(given_flags):
    with pytest.raises(TriageError):
        parse_searched(given_flags)


@given(st.lists(st.text("-=.,{} aO019", max_size=14), min_size=1, max_size=4))
def test_any_text_gives_flags_or_a_clear_error(texts):
    with contextlib.suppress(TriageError):
        searched = parse_searched(texts)
        assert all(flag.startswith("-") for flag in searched.flags)
        assert searched.flags or len(searched.values)


def test_an_umbrella_opens_to_its_level_without_overridden_options(toolchain):
    known = known_flags(toolchain)
    options, levels = implied_flags(
        "--iree-opt-level=O1", known, ["--iree-opt-outer-dim-concat=false"]
    )
    assert options == ("--iree-opt-strip-assertions",)
    assert "--iree-dispatch-creation-opt-level=O1" in levels
    assert implied_flags("--iree-opt-data-tiling=false", known, []) == []
