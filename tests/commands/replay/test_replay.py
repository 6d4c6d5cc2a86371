import base64
import json
import shutil

import pytest
from support import HIP, SAMPLES, triage, write_script

from triage.bundle.reading import read_bundle
from triage.bundle.report import Report
from triage.bundle.screening import screen_run_flags
from triage.commands.replay import judging, staging
from triage.compiler.toolchain import find_toolchain
from triage.compiler.trial import diagnose
from triage.errors import TriageError
from triage.frontends import load_case
from triage.symptoms.symptom import Verdict
from triage.symptoms.wrappers import runs_to_see
from triage.system.process import Limits

PASSING = "func.func @f(%a: tensor<8xf32>) -> tensor<8xf32> {\n  return %a : tensor<8xf32>\n}\n"


@pytest.fixture(scope="module")
def report():
    case = load_case(SAMPLES / "dominance.mlir")
    failure = diagnose(case, Limits(60)).failure
    return {"format": 1, "failure": failure.to_json(), "flags": case.flags, "env": {}}


@pytest.fixture
def make(tmp_path, report):
    """Writes a bundle of the dominance sample, with other files and fields as given."""

    def make(files=None, **fields):
        folder = tmp_path / "bundle"
        folder.mkdir(exist_ok=True)
        shutil.copy(SAMPLES / "dominance.mlir", folder / "repro.mlir")
        write_script(folder / "repro.sh", f"open({str(tmp_path / 'ran')!r}, 'w')")
        (folder / "report.json").write_text(json.dumps({**report, **fields}))
        for name, content in (files or {}).items():
            (folder / name).write_text(content)
        return folder

    return make


def replayed(folder, toolchain, **options):
    return judging.replay(read_bundle(folder), staging.Choices(toolchain, **options))


def staged(folder, toolchain, *flags):
    return staging.stage(read_bundle(folder), staging.Choices(toolchain, flags))


def refusal(folder, toolchain):
    with pytest.raises(TriageError) as error:
        replayed(folder, toolchain)
    return str(error.value)


def test_a_zip_reproduces_without_its_script(make, tmp_path):
    make(compiler="3.0.0")
    archive = shutil.make_archive(tmp_path / "bundle", "zip", tmp_path, "bundle")
    result = triage("replay", archive, "--json")
    document = json.loads(result.stdout)
    assert (result.returncode, document["reproduces"]) == (0, True)
    assert document["failure"]["kind"] == "dominance"
    assert "made with another version: 3.0.0" in result.stderr
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("change", "replay_status", "bisect_status"),
    [
        ({}, 0, 1),
        ({"files": {"repro.mlir": PASSING}}, 1, 0),
        ({"failure": {"kind": "crash", "signature": "crash: f", "message": "f"}}, 1, 125),
        ({"files": {"repro.mlir": "func.func ("}}, 2, 125),
        ({"flags": ["--no-such-flag"]}, 2, 125),
    ],
    ids=["same", "compiles", "other", "invalid", "usage"],
)
def test_exit_statuses(make, change, replay_status, bisect_status):
    folder = make(**change)
    assert triage("replay", folder).returncode == replay_status
    assert triage("check", "--git-bisect", folder).returncode == bisect_status


@pytest.mark.parametrize(
    "args",
    [("--compiler", "no-build"), ("--timeout", "soon"), ("--no-such-option",), ("extra.mlir",)],
)
def test_git_bisect_skips_on_our_own_errors(make, args):
    result = triage("check", "--git-bisect", make(), *args)
    assert result.returncode == 125
    assert "Traceback" not in result.stderr


def test_git_bisect_uses_the_good_compiler_and_ignores_no_option(make, report, tmp_path):
    folder = make(controls=[{"flags": report["flags"], "compiler": "local"}])
    good = write_script(tmp_path / "good/iree-compile", "")
    result = triage("check", "--git-bisect", folder, "--good-compiler", good, "--json")
    assert json.loads(result.stdout)["controls"][0]["verdict"] == "passes"
    assert triage("check", "--git-bisect", folder, "--good-flags=--x").returncode == 125


def test_every_run_flag_that_reduce_ships_is_taken_but_a_drivers_path():
    shipped = ["--hip_use_streams=true", "--vulkan_tracing=false", "--equality_mode=absolute"]
    assert list(screen_run_flags([*shipped, "--hip_dylib_path=/theirs"], "b")) == shipped


def test_renamed_flags_are_translated_for_another_version(make, report, toolchain):
    flags = [flag.replace("iree-rocm-", "iree-hip-") for flag in report["flags"]]
    assert replayed(make(flags=flags, compiler="3.1.0"), toolchain).verdict is Verdict.SAME


def test_a_match_pattern_takes_the_place_of_the_signature(make, toolchain):
    assert replayed(make(failure=None, match="not dominate"), toolchain).verdict is Verdict.SAME
    assert replayed(make(match="something else"), toolchain).verdict is Verdict.OTHER


def test_a_pattern_that_never_ends_is_stopped(make, toolchain, monkeypatch):
    monkeypatch.setattr(judging, "_MATCH_SECONDS", 0.1)
    assert "takes more than" in refusal(make(match="(.*)*(.*)*\0"), toolchain)


def test_a_hang_uses_the_bundles_limit(make, toolchain):
    case = load_case(SAMPLES / "hang.mlir")
    failure = diagnose(case, Limits(1)).failure.to_json()
    folder = make({"repro.mlir": case.ir.text()}, flags=case.flags, failure=failure, timeout=1)
    result = replayed(folder, toolchain)
    assert (result.verdict, result.limits.seconds) == (Verdict.SAME, 1)


def test_a_bundle_cannot_raise_the_limits(make):
    report = read_bundle(make(timeout=1e9, memory_limit=1 << 60)).report
    assert judging.limits_for(report, None, None) == Limits()
    assert judging.limits_for(report, 5, 1 << 20) == Limits(5, 1 << 20)
    assert judging.limits_for(Report(memory_limit=1 << 20), None, None).memory == 1 << 20


def test_a_flaky_bundle_is_tried_again(make, tmp_path, toolchain, unconfined):
    """The real compiler is not flaky on demand, so a wrapper lets the first two compiles pass."""
    wrapper = write_script(
        tmp_path / "build/iree-compile",
        f"""import os, sys
if "--iree-rocm-target=gfx942" in sys.argv:
    with open({str(tmp_path / "count")!r}, "a") as count:
        count.write("x")
        if count.tell() < 3:
            sys.exit(0)
os.execv({str(toolchain.compile)!r}, sys.argv)
""",
    )
    result = replayed(make(failure_rate=0.3), find_toolchain(wrapper))
    assert (result.verdict, result.attempts) == (Verdict.SAME, 3)
    assert [runs_to_see(rate, 0.01, 100) for rate in (1, 0.5, 0.2, 1e-320)] == [1, 7, 21, 100]


def test_side_files_are_decoded_and_the_bundle_is_left_alone(make, report, toolchain):
    dump = "--iree-hal-dump-executable-files-to=dump"
    files = {"w.irpa.base64": base64.encodebytes(b"IRPA\0\xff").decode()}
    search = "--iree-hal-executable-object-search-path=."
    folder = make(files, flags=[*report["flags"], dump, search])
    before = sorted(folder.iterdir())
    case = staged(folder, toolchain).case
    assert (case.folder / "w.irpa").read_bytes() == b"IRPA\0\xff"
    assert replayed(folder, toolchain).verdict is Verdict.SAME
    assert sorted(folder.iterdir()) == before


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--iree-load-plugin=a=x.so"], "loads a plugin"),
        (["-load", "x.so"], "loads a plugin"),
        (["--load-pass-plugin=x.so"], "loads a plugin"),
        (["--x86-lvi-load-opt-plugin=x.so"], "loads a plugin"),
        (["--iree-llvmcpu-system-linker-path=x"], "runs another program"),
        (["--iree-hal-preprocess-executables-with=x"], "runs another program"),
        (["--iree-cuda-use-ptxas"], "runs another program"),
        (["--print-changed=diff"], "runs another program"),
        (["--print-changed-diff-path=x"], "runs another program"),
        (["--view-edge-bundles"], "runs another program"),
        (
            ["-p=builtin.module(iree-hal-preprocess-executables-with-tool{command=x})"],
            "runs another",
        ),
        (["--pass-pipeline=builtin.module(iree-util-dump-module{path='{out}'})"], "write outside"),
        (["--iree-hal-dump-executable-files-to={out}"], "writes outside"),
        (["--iree-parameter-export=scope=a/../../x"], "writes outside"),
        (["-o", "{out}"], "writes outside"),
        (["--iree-codegen-tuning-spec-path={out}"], "reads outside"),
        (["--iree-link-bitcode=a.bc,../b.bc"], "reads outside"),
        (["--iree-codegen-tuning-spec-path=absent.mlir"], "no such file"),
        (["@flags.txt"], "reads more flags"),
        (["--x=1", "second.mlir"], "is not a flag"),
    ],
)
def test_flags_that_are_refused(make, tmp_path, toolchain, flags, cause):
    flags = [flag.replace("{out}", str(tmp_path / "out")) for flag in flags]
    assert cause in refusal(make(flags=[*HIP, *flags]), toolchain)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "env",
    [
        {"LD_PRELOAD": "x.so"},
        {"IREE_LLVM_EMBEDDED_LINKER_PATH": "x"},
        {"PATH": "."},
        {"ASAN_OPTIONS": "external_symbolizer_path=x"},
    ],
)
def test_variables_that_are_refused(make, toolchain, env):
    assert "sets a variable" in refusal(make(env=env), toolchain)


SCRIPT = """module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%%m: !transform.any_op {transform.consumed}) {
    %%0 = transform.apply_registered_pass "%s" with options = {"path" = "%s"} to %%m
      : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}
"""
USE_SCRIPT = "--iree-preprocessing-transform-spec-filename=s.mlir"
TRAILER = """{-# external_resources: { mlir_reproducer: {
  pipeline: "builtin.module(iree-hal-preprocess-executables-with-tool{command=x})" } } #-}"""


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"repro.mlir": PASSING + TRAILER}, "trailer of"),
        ({"s.mlir": SCRIPT % ("iree-hal-\\70reprocess-executables-with-tool", "")}, "runs another"),
        ({"s.mlir": SCRIPT % ("iree-util-dump-module", "\\2Fx")}, "path outside"),
        ({"s.mlir": SCRIPT % ("cse", "") + "}"}, "cannot be checked"),
        (
            {
                "repro.mlir": '#p = "/x.o"\nmodule attributes {a.b = {static_library_output = #p}} {}'
            },
            "path outside",
        ),
        ({"repro.mlir": 'module @"../x" {}'}, "path outside"),
    ],
)
def test_ir_that_is_refused(make, toolchain, files, cause):
    assert cause in refusal(make(files, flags=[USE_SCRIPT] * ("s.mlir" in files)), toolchain)


def test_harmless_scripts_and_locations_pass(make, toolchain):
    files = {"s.mlir": SCRIPT % ("cse", "x"), "repro.mlir": 'module {} loc("../model.py":1:2)'}
    env = {"IREE_COMPILER_TASK_COUNT": "1"}
    assert dict(staged(make(files, env=env, flags=[USE_SCRIPT]), toolchain).case.env) == env


def test_files_that_no_flag_names_are_left_out(make, toolchain):
    case = staged(make({"notes.txt": "../x"}), toolchain).case
    assert [file.name for file in case.folder.iterdir()] == ["repro.mlir"]


def test_the_user_may_pass_a_refused_flag(make, toolchain):
    flag = "--iree-llvmcpu-system-linker-path=ld"
    assert staged(make(flags=[flag]), toolchain, flag).case.flags == (flag,)


def test_a_link_is_refused(make, tmp_path, toolchain):
    (make(flags=[USE_SCRIPT]) / "s.mlir").symlink_to(SAMPLES / "link.mlir")
    assert "is a link" in refusal(tmp_path / "bundle", toolchain)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format": 4, "flags": 7}, "reads up to 3"),
        ({"files": {"report.json": "{"}}, "not JSON"),
        ({"files": {"report.json": "[]"}}, "Expected `object`"),
        ({"flags": "--x"}, "$.flags"),
        ({"flags": [1]}, "$.flags[0]"),
        ({"tool": "sh"}, "$.tool"),
        ({"failure": {"kind": "new"}}, "$.failure.kind"),
        ({"controls": [{"flags": []}]}, "$.controls[0]"),
        ({"match": "("}, "not a regular expression"),
        ({"timeout": float("nan")}, "$.timeout"),
        ({"failure": None, "test": True}, "only a --test script"),
    ],
)
def test_damaged_reports(make, toolchain, change, cause):
    assert cause in refusal(make(**change), toolchain)


def test_a_side_file_needs_a_plain_name(make, toolchain):
    folder = make({"a b.o": "x"}, flags=["--iree-hal-executable-object-search-path=."])
    assert "a shell could take" in refusal(folder, toolchain)


def unfused(report):
    return [flag for flag in report["flags"] if "fuse-horizontal" not in flag]


def test_controls_are_checked_on_the_build_in_use(make, report):
    controls = [
        {"flags": unfused(report), "compiler": "3.1.0", "label": "without fusion"},
        {"flags": ["--no-such-flag"], "compiler": "3.1.0"},
        {"flags": report["flags"], "compiler": "3.0.0rc20241118 @ 29c451b0"},
    ]
    document = json.loads(
        triage("replay", make(compiler="3.1.0", controls=controls), "--json").stdout
    )
    assert document["verdict"] == "same"
    assert [each["verdict"] for each in document["controls"]] == ["passes", "other", None]


def test_a_control_that_shows_the_failure_leaves_the_answer_open(make, report, toolchain):
    """The control's release is the one in this environment, which is the build in use."""
    control = {"flags": report["flags"], "compiler": toolchain.version}
    result = triage("replay", make(compiler="3.1.0", controls=[control]))
    assert result.returncode == 1
    assert "so does a control" in result.stdout
    assert "now fails in the same way" in result.stdout


def test_a_control_finds_its_release_but_installs_none(make, report, tmp_path, toolchain):
    in_use = find_toolchain(write_script(tmp_path / "build/iree-compile", ""))
    controls = [{"flags": HIP, "compiler": v} for v in (toolchain.version, "3.2.0rc20250206 @ f3b")]
    found = staged(make(compiler="unknown", controls=controls), in_use).controls
    assert [case and case.toolchain.version for _, case in found] == [toolchain.version, None]


def test_the_users_flags_do_not_undo_a_control(make, report, toolchain):
    flags = [flag.replace("gfx942", "gfx1100") for flag in report["flags"]]
    folder = make(
        compiler=toolchain.version, controls=[{"flags": flags, "compiler": toolchain.version}]
    )
    own = ("--iree-rocm-target=gfx950", "--iree-opt-level=O2")
    assert staged(folder, toolchain, *own).controls[0][1].flags == (*flags, own[1])


def test_the_flags_of_a_control_are_screened(make, toolchain):
    controls = [{"flags": ["--iree-load-plugin=a=x.so"], "compiler": "3.0.0"}]
    assert "loads a plugin" in refusal(make(controls=controls), toolchain)
