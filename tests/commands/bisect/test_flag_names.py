import pytest
from support import HIP

from triage.compiler.case import Case, Source, run_case
from triage.compiler.flag_names import (
    explain_rejected_flag,
    known_flags,
    name_among,
    translate_flags,
    unknown_flags,
)
from triage.compiler.flags import Flags
from triage.system.process import Limits


def complaint(toolchain, *flags):
    return run_case(Case(Source("module {}"), Flags(flags), toolchain), Limits(60)).output


def test_help_tells_switches_from_flags_with_values(toolchain):
    known = known_flags(toolchain)
    assert known["iree-opt-level"] and known["o"]
    assert not known["iree-opt-const-eval"]
    assert unknown_flags([*HIP, "--iree-no-such=1"], toolchain) == ("--iree-no-such=1",)


def test_old_names_become_new_and_the_rest_stay(toolchain):
    old = ["-iree-hip-target=iree-hip-target", "--iree-opt-import-parameters=a=b", "--gone", "@f"]
    new = ("-iree-rocm-target=iree-hip-target", "--iree-parameter-import=a=b", "--gone", "@f")
    assert translate_flags(old, toolchain) == new


@pytest.mark.parametrize(
    ("name", "known", "expected"),
    [
        ("iree-rocm-waves-per-eu", {"iree-hip-waves-per-eu"}, "iree-hip-waves-per-eu"),
        ("iree-hip-target", {"iree-hip-target", "iree-rocm-target"}, "iree-hip-target"),
        ("iree-rocm-target", {"iree-cuda-target"}, None),
    ],
)
def test_the_build_decides_the_direction(name, known, expected):
    assert name_among(name, known) == expected


def test_hint_gives_the_new_name_and_not_the_compilers_guess(toolchain):
    hint = explain_rejected_flag(complaint(toolchain, "--iree-hip-target=gfx942"), toolchain)
    assert "use --iree-rocm-target=gfx942" in hint
    assert "cuda" not in hint


def test_hint_for_a_typo_but_not_for_an_invention(toolchain):
    typo = explain_rejected_flag(complaint(toolchain, "--iree-opt-levl=O3"), toolchain)
    assert "did you mean --iree-opt-level?" in typo
    assert explain_rejected_flag(complaint(toolchain, "--iree-frobnicate"), toolchain) is None
