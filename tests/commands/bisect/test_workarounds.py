import json

import pytest
from support import CPU, HIP, SAMPLES, SHARED, needs_shared, triage

from triage.classifiers import Failure, Kind
from triage.commands.bisect.workarounds import (
    BUILT_IN,
    candidates,
    load_catalogues,
)
from triage.compiler.case import Case, Source, run_case
from triage.compiler.flags import Flags
from triage.errors import TriageError
from triage.frontends import load_case
from triage.system.process import Limits

NO_VECTORS = "--iree-codegen-llvmgpu-use-vector-distribution=false"
EARLY = "--compile-to=executable-targets"


@pytest.fixture(autouse=True)
def config(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    (tmp_path / "triage").mkdir()
    return tmp_path / "triage" / "workarounds.yaml"


def ranked(toolchain, *flags, kind=Kind.UNKNOWN, ir=""):
    case = Case(Source(ir), Flags(flags), toolchain)
    return candidates(case, Failure(kind, "", ""), load_catalogues(toolchain), flags)


def test_the_compiler_takes_every_flag_and_value_in_the_catalogue(toolchain):
    entries = load_catalogues(toolchain, [BUILT_IN])[0]  # given by name, unknown flags are errors
    flags = tuple(flag for entry in entries for flag in entry.flags)
    case = Case(Source("func.func @f() { return }"), Flags((*CPU, *flags)), toolchain)
    assert run_case(case, Limits(60)).succeeded
    assert all(entry.note for entry in entries)


def test_candidates_fit_the_target_the_phase_and_the_kind(toolchain):
    dispatch = '#hal.executable.target<"llvm-cpu", "elf">'
    found = ranked(toolchain, "--compile-from=executable-sources", kind=Kind.LINK, ir=dispatch)
    assert found[0].flags == ("--iree-llvmcpu-link-embedded=false",)
    assert not [w for w in found if "gpu" in w.flags[0] or "dispatch-creation" in w.flags[0]]


def test_the_users_own_flags_are_undone_first_and_checks_are_labelled(toolchain):
    spec = "--iree-codegen-tuning-spec-path=spec.mlir"
    found = ranked(toolchain, *HIP, "--iree-rocm-llvm-global-isel", spec, "--verify-machineinstrs")
    assert [(*w.flags, w.disables_check) for w in found[:3]] == [
        ("--iree-rocm-llvm-global-isel=false", False),
        ("--iree-codegen-tuning-spec-path=", False),
        ("--verify-machineinstrs=false", True),
    ]


@pytest.mark.parametrize(("value", "times"), [("=false", 1), ("=0", 1), ("=true", 0), ("", 0)])
def test_a_switch_is_one_candidate_however_it_is_spelled(toolchain, value, times):
    switch = "--iree-opt-data-tiling"
    found = [w.flags for w in ranked(toolchain, *CPU, switch + value)]
    assert found.count((switch,)) + found.count((f"{switch}=true",)) == times


def test_the_standing_catalogue_is_translated_and_cannot_unlabel_a_check(toolchain, config):
    flags = ["--iree-gone", "--iree-hip-waves-per-eu=1", "--verify=false"]
    config.write_text("workarounds:\n" + "".join(f"- flags: [{flag}]\n" for flag in flags))
    assert [(*w.flags, w.disables_check) for w in ranked(toolchain, *HIP)[:2]] == [
        ("--iree-rocm-waves-per-eu=1", False),
        ("--verify=false", True),
    ]


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("version: 2\nworkarounds:", ":1: version: this triage reads up to version 1"),
        ("workarounds:\n- flag: [--verify]", ":2: workarounds[0].flag: unknown key"),
        ("workarounds:\n- flags: []", ":2: workarounds[0].flags: there are no flags"),
        ("workarounds:\n- flags: [--verify]\n  kinds: [bad]", ":3: workarounds[0].kinds[0]"),
        ("workarounds:\n- flags: [--iree-hip-target=gfx942]", "use --iree-rocm-target=gfx942"),
    ],
)
def test_a_mistake_names_its_line_and_key(toolchain, tmp_path, text, says):
    (path := tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(TriageError) as raised:
        load_catalogues(toolchain, [path])
    assert says in f"{raised.value} {raised.value.hint}"


def test_only_what_compiles_to_the_end_is_reported():
    sample = SAMPLES / "distribution.mlir"
    run = triage("bisect", sample, "--workarounds", "--json", "--", *load_case(sample).flags, EARLY)
    assert json.loads(run.stdout)["workarounds"] == [[NO_VECTORS]]
    assert run_case(load_case(sample).adding(NO_VECTORS), Limits()).succeeded


@needs_shared
def test_the_shared_case_gets_a_workaround_that_compiles():
    folder = SHARED / "cases" / "gpu-grouped-matmul-f16-distribute"
    flags = json.loads((folder / "case.json").read_text())["flags"]
    run = triage("bisect", folder / "input.mlir", "--workarounds", "--json", "--", *flags)
    best = json.loads(run.stdout)["workarounds"][0]
    assert run_case(load_case(folder / "input.mlir", [*flags, *best]), Limits()).succeeded
