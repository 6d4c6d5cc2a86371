"""`triage bisect --versions`.

The releases here are scripts in wheels that the tests build, because real ones are 300 MB each
and cannot be made to break, be fixed and lack a flag on demand.
"""

import contextlib
import json
import shutil
import subprocess
import sys
import zipfile
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import HIP, SAMPLES, TRIAGE, triage, write_script

from triage.commands.bisect.release_check import check_releases
from triage.compiler.case import Case, Source
from triage.compiler.flags import Flags
from triage.compiler.releases.cache import WheelCache
from triage.compiler.releases.installer import InstallError, find_installer
from triage.compiler.releases.versions import PACKAGE, Version, parse_builds
from triage.compiler.trial import run_trial
from triage.errors import TriageError
from triage.symptoms.fails import Fails
from triage.system.process import Limits

DOMINANCE = SAMPLES / "dominance.mlir"
FLAGS = ("--", *HIP)
BUG = "x.mlir:1:1: error: 'func.func' op failed to distribute"
BEHAVIOURS = {
    "ok": "pass",
    "bug": f"sys.exit({BUG!r})",
    "unreadable": f"sys.exit({BUG!r})",
    "noisy": "print('x.mlir:1:1: error: ignored')",
    "other": "sys.exit('x.mlir:1:1: error: failed to bufferize op')",
    "no-flag": "sys.exit(\"iree-compile: Unknown command line argument '--iree-x'.\")",
}
RELEASES = {"1.0.0": "no-flag", "1.1.0": "ok", "1.2.0": "other", "1.3.0": "bug", "1.10.0": "ok"}


def fake_compiler(behaviour, version="0.0.0"):
    commit = version.replace(".", "").ljust(40, "a")
    return f"""import sys
if "--version" in sys.argv:
    print("IREE compiler version {version} @ {commit}")
elif "--help-hidden" in sys.argv:
    print("  --iree-hip-target=<string> - chip")
elif "--iree-rocm-target=gfx942" in sys.argv:
    sys.exit("iree-compile: Unknown command line argument '--iree-rocm-target=gfx942'.")
elif "--iree-hip-target=gfx942" in sys.argv or {behaviour == "unreadable"}:
    {BEHAVIOURS[behaviour]}
"""


def write_wheel(
    folder, version, code, package=PACKAGE, path="iree/compiler/_mlir_libs/iree-compile"
):
    name = f"{package.replace('-', '_')}-{version}"
    with zipfile.ZipFile(folder / f"{name}-py3-none-any.whl", "w") as wheel:
        program = zipfile.ZipInfo(path)
        program.external_attr = 0o100755 << 16
        wheel.writestr(program, f"#!{sys.executable} -S\n{code}")
        info = f"{name}.dist-info"
        wheel.writestr(
            f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {package}\nVersion: {version}\n"
        )
        wheel.writestr(
            f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        )
        wheel.writestr(f"{info}/RECORD", "")


@pytest.fixture
def index(tmp_path):
    """The settings that point pip and uv at a local index, and at nothing else."""
    project = tmp_path / "index" / PACKAGE
    project.mkdir(parents=True)
    for version, behaviour in RELEASES.items():
        write_wheel(project, version, fake_compiler(behaviour, version))
    links = [f'<a href="{wheel.name}">{wheel.name}</a>' for wheel in project.iterdir()]
    (project / "index.html").write_text("\n".join(links))
    url = project.parent.as_uri()
    pip = {"PIP_CONFIG_FILE": "/dev/null", "PIP_INDEX_URL": url}
    pip |= {"PIP_EXTRA_INDEX_URL": "", "PIP_FIND_LINKS": ""}
    return {**pip, "UV_DEFAULT_INDEX": url, "UV_NO_CONFIG": "1", "UV_NO_CACHE": "1"}


@pytest.fixture
def build(tmp_path):
    def make(name, behaviour):
        return write_script(tmp_path / name / "iree-compile", fake_compiler(behaviour)).parent

    return make


def bisect(versions, compiler, *args, env=None, status=0):
    options = ("--json", "--versions", versions, "--compiler", compiler, *args)
    run = triage("bisect", DOMINANCE, *options, *FLAGS, env=env)
    assert run.returncode == status, run.stderr
    return json.loads(run.stdout)


def answer(found):
    return found["last_good"], found["first_bad"], found["first_fixed"]


@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_first_bad_across_unknowns_then_offline(index, build, tmp_path, installer, monkeypatch):
    monkeypatch.setenv("TRIAGE_INSTALLER", installer)
    try:
        find_installer()
    except InstallError:
        pytest.skip(f"there is no {installer}")
    mine = build("mine", "bug")
    found = bisect("1.0..1.3.0", mine, env=index)
    assert answer(found) == ("1.1.0", "1.3.0", None)
    assert [tried["verdict"] for tried in found["versions"]] == ["other", "passes", "other", "same"]
    assert found["broke"]["unknown"] == ["1.2.0"]
    assert found["broke"]["commits"] == f"{'110':a<40}..{'130':a<40}"
    assert "--iree-hip-target=gfx942" in found["versions"][0]["flags"]

    (tmp_path / "index").rename(tmp_path / "gone")
    assert answer(bisect("1.0..1.3.0", mine, env=index)) == answer(found)


@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_only_the_index_settings_of_a_project_apply(index, tmp_path, installer, monkeypatch):
    if installer == "uv" and not shutil.which("uv"):
        pytest.skip("there is no uv")
    pin, mine = f"{PACKAGE}==1.10.0", tmp_path / "requirements.txt"
    mine.write_text(pin)
    (tmp_path / "pyproject.toml").write_text(
        f'[project]\nname = "mine"\nversion = "1"\n[tool.uv]\nno-index = true\n'
        f'find-links = ["index/{PACKAGE}"]\noverride-dependencies = ["{pin}"]\n'
        f'constraint-dependencies = ["{pin}"]\n'
        f'[tool.uv.pip]\noutput-file = "{mine}"\nno-emit-package = ["{PACKAGE}"]\n'
    )
    pinning = ("UV_OVERRIDE", "UV_CONSTRAINT", "PIP_CONSTRAINT", "PIP_REQUIREMENT", "PIP_REPORT")
    env = {**index, **dict.fromkeys(pinning, str(mine)), "TRIAGE_INSTALLER": installer}
    for name, value in env.items():
        if name not in ("UV_NO_CONFIG", "UV_DEFAULT_INDEX"):
            monkeypatch.setenv(name, value)
    monkeypatch.chdir(tmp_path / "index")
    cache = WheelCache()
    assert list(map(str, cache.versions(PACKAGE, False))) == list(RELEASES)
    assert cache.toolchain(Version.parse("1.1.0")).version.startswith("1.1.0 ")
    assert mine.read_text() == pin

    # An earlier triage may have cached one release under another's name.
    (cache.folder / "1.1.0").rename(cache.folder / "1.3.0")
    assert cache.toolchain(Version.parse("1.3.0")).version.startswith("1.3.0 ")


def test_two_runs_at_once_install_a_release_once(index, build, monkeypatch):
    for name, value in index.items():
        monkeypatch.setenv(name, value)
    leftover = WheelCache().folder / ".1.3.0.partial" / "iree"  # of a run that was killed
    leftover.mkdir(parents=True)
    mine = build("mine", "ok")
    command = [*TRIAGE, "bisect", DOMINANCE, f"--versions=1.3.0,{mine}", "--compiler", mine, *FLAGS]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    runs = [subprocess.Popen(command, **pipes) for _ in range(2)]
    shown = "".join(run.communicate(timeout=120)[0] for run in runs)
    assert shown.count(f"fixed in {mine}") == 2
    assert shown.count(f"installing {PACKAGE}") == 1


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("ok ok bug bug", (1, 2, None)),
        ("bug bug other ok", (None, None, 3)),
        ("ok bug bug ok", (0, 1, 3)),
        ("no-flag other bug", (None, None, None)),
        ("bug other", (None, None, None)),
    ],
)
def test_local_builds(build, line, expected):
    builds = [str(build(str(at), behaviour)) for at, behaviour in enumerate(line.split())]
    found = bisect(",".join(builds), build("mine", "bug"))
    assert answer(found) == tuple(None if at is None else builds[at] for at in expected)


@pytest.mark.parametrize(
    ("own", "line", "status", "release", "tried"),
    [
        (1, "ok bug bug ok ok ok", "fixed", "1.3.0", 3),
        (4, "ok ok ok ok bug bug", "regression", "1.3.0", 2),
        (5, "no-flag ok bug bug bug bug", "regression", "1.1.0", 4),
        (2, "bug bug bug bug bug bug", "neither", None, 3),
        (0, "bug bug noisy noisy", "unknown", None, 3),
        (0, "bug unreadable", "unknown", None, 1),  # its verifier rejects the input in those words
    ],
)
def test_already_fixed_or_a_regression(own, line, status, release, tried, monkeypatch):
    monkeypatch.setenv("TRIAGE_INSTALLER", "none")  # so the cache alone is searched
    monkeypatch.setattr("triage.compiler.releases.cache._installed_version", lambda package: None)
    cache = WheelCache()
    for at, behaviour in enumerate(line.split()):
        program = cache.folder / f"1.{at}.0/iree/compiler/_mlir_libs/iree-compile"
        write_script(program, fake_compiler(behaviour, f"1.{at}.0"))
    flags = Flags(["--iree-hip-target=gfx942"])
    case = Case(Source(DOMINANCE), flags, cache.toolchain(Version.parse(f"1.{own}.0")))
    symptom = Fails(failure=run_trial(case, Limits()).failure)
    found = check_releases(replace(case, flags=Flags(HIP)), symptom, Limits())
    assert (found.status, found.release) == (status, release)
    assert found.compiles <= 2 * tried
    assert len(found.controls) == bool(release)
    for control in found.controls:
        assert flags[0] in control.flags and control.passes(case, Limits())


def test_a_release_may_stand_for_a_compiler(index, tmp_path):
    write_wheel(tmp_path, "1.3.0", "", "iree-base-runtime", "iree/_runtime_libs/iree-run-module")
    env = {**index, "PIP_FIND_LINKS": str(tmp_path), "TRIAGE_INSTALLER": "pip"}
    done = triage("check", DOMINANCE, "--compiler=1.3.0", "--target=gfx942", env=env)
    assert (done.returncode, "failed to distribute" in done.stdout) == (1, True), done.stderr
    absent = triage("check", "--git-bisect=bundle", "--good-compiler=1.4.0", env=env)
    assert (absent.returncode, "1.4.0" in absent.stderr) == (125, True)


def test_a_runtime_joins_a_release_that_was_installed_without_one(index, tmp_path, monkeypatch):
    for name, value in index.items():
        monkeypatch.setenv(name, value)
    runtime = "iree/_runtime_libs/iree-run-module"
    write_wheel(tmp_path, "1.1.0", "", "iree-base-runtime", runtime)
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    monkeypatch.setenv("TRIAGE_INSTALLER", "pip")
    cache, version = WheelCache(), Version.parse("1.1.0")
    alone = cache.toolchain(version)
    assert not (cache.folder / "1.1.0" / runtime).exists()
    assert cache.toolchain(version, with_runtime=True) == alone
    assert (cache.folder / "1.1.0" / runtime).is_file()


def test_nothing_fails_or_nothing_takes_the_flags(build):
    good, old = build("good", "ok"), build("old", "no-flag")
    assert answer(bisect(f"{good}..{build('too', 'ok')}", good, status=1)) == (None, None, None)
    assert (
        bisect(f"{old}..{build('older', 'no-flag')}", old, status=2)["failure"]["kind"] == "usage"
    )


def test_a_real_release_is_installed_and_gets_its_own_flag_names(toolchain):
    try:
        if Version.parse("3.1.0") not in WheelCache().versions(PACKAGE, False):
            pytest.skip("the package index has no 3.1.0 for this Python")
    except InstallError as error:
        pytest.skip(f"no package index answers: {error}")
    run = triage("bisect", DOMINANCE, "--json", f"--versions=3.1.0,{toolchain.compile}")
    old, _ = json.loads(run.stdout)["versions"]
    assert (old["version"], old["verdict"], len(old["commit"])) == ("3.1.0", "same", 40)
    assert "--iree-hip-target=gfx942" in old["flags"]


def listed(package, nightlies):
    names = ["3.9.0", "3.10.0", "3.11.0", *["3.10.0rc5"] * nightlies]
    return [Version.parse(name) for name in (names if package == PACKAGE else ["20240828.999"])]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("3.11..v3.9", "3.9.0 3.10.0 3.11.0"),
        ("3.10.0..", "3.10.0 3.11.0"),
        ("3.10.0rc5..3.10.0", "3.10.0rc5 3.10.0"),
        ("20240828.999..3.9.0", "20240828.999 3.9.0"),
        ("3.11.0, 3.2.0", "3.2.0 3.11.0"),
        ("3.10.0..../b", "3.10.0 3.11.0 ../b"),
        ("../a..../b", "../a ../b"),
    ],
)
def test_ranges(text, expected, tmp_path, monkeypatch):
    for name in "ab":
        write_script(tmp_path / name / "iree-compile", "")
    monkeypatch.chdir(tmp_path / "a")
    assert list(map(str, parse_builds(text, listed))) == expected.split()


@pytest.mark.parametrize("text", ["", "3.9.0", "3.1..x", "4.0..5.0", "no/such/build,3.9.0"])
def test_a_bad_range_is_an_error(text):
    with pytest.raises(TriageError):
        parse_builds(text, listed)


@given(st.text("3910.,rcv ", max_size=16))
def test_any_text_gives_sorted_releases_or_a_clear_error(text):
    with contextlib.suppress(TriageError):
        builds = parse_builds(text, listed)
        assert builds == sorted(builds)
        assert [Version.parse(str(build)) for build in builds] == builds
