import shutil
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from support import write_script

from triage.compiler.printing import GENERIC, reprint, verify
from triage.compiler.toolchain import Toolchain, find_toolchain
from triage.errors import TriageError

LAUNCHER = Path(sys.executable).with_name("iree-compile")
needs_launcher = pytest.mark.skipif(not LAUNCHER.exists(), reason="pip's launcher is elsewhere")


def link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(target)
    return path


@needs_launcher
def test_pip_s_launcher_resolves_to_the_native_binary(toolchain):
    found = find_toolchain(LAUNCHER)
    assert not found.compile.read_bytes().startswith(b"#!")
    assert found.opt == found.compile.with_name("iree-opt")
    assert found.build_id == toolchain.build_id


@needs_launcher
@pytest.mark.parametrize("place", [shutil.copy, lambda source, to: to.symlink_to(source)])
def test_a_launcher_outside_its_environment_resolves_too(place, toolchain, tmp_path, monkeypatch):
    place(LAUNCHER, tmp_path / "iree-compile")
    monkeypatch.setenv("PATH", str(tmp_path))
    assert find_toolchain().compile.samefile(toolchain.compile)


def test_a_version_manager_s_shim_is_asked_from_the_user_s_folder(toolchain, tmp_path, monkeypatch):
    """Scripted like pyenv's, which reads its choice from the working directory."""
    shim = "import os, sys  # PYENV_ROOT\nchoice = open('.choice').read(); os.execv(choice, [choice, *sys.argv[1:]])"
    (tmp_path / ".choice").write_text(str(toolchain.compile))
    monkeypatch.chdir(tmp_path)
    found = find_toolchain(write_script(tmp_path / "shims/iree-compile", shim))
    assert found.compile.samefile(toolchain.compile)


def test_the_installed_package_serves_with_nothing_on_path(toolchain, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert find_toolchain().compile.samefile(toolchain.compile)


def test_the_user_s_own_wrapper_is_run_as_it_is(tmp_path):
    wrapper = write_script(tmp_path / "iree-compile", "print('IREE compiler version 1.2 @ abc')")
    assert find_toolchain(wrapper) == Toolchain(wrapper, None)
    assert find_toolchain(wrapper).version == "1.2 @ abc"


@pytest.mark.parametrize("inside", ["", "tools", "bin"])
def test_a_build_folder_gives_its_own_two_tools(inside, toolchain, tmp_path):
    compiler = link(tmp_path / inside / "iree-compile", toolchain.compile)
    opt = link(tmp_path / inside / "iree-opt", toolchain.opt)
    assert find_toolchain(tmp_path) == Toolchain(compiler, opt)


@needs_launcher
def test_a_pip_target_folder_gives_its_own_binary_not_its_launcher_s(toolchain, tmp_path):
    link(tmp_path / "bin/iree-compile", LAUNCHER)
    own = link(tmp_path / "iree/compiler/_mlir_libs/iree-compile", toolchain.compile)
    assert find_toolchain(tmp_path).compile == own


def test_relative_and_home_paths_become_absolute(toolchain, tmp_path, monkeypatch):
    compiler = link(tmp_path / "build/tools/iree-compile", toolchain.compile)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    assert find_toolchain("build").compile == find_toolchain("~/build").compile == compiler


@pytest.mark.parametrize("name", ["absent", "empty-folder", "not-executable"])
def test_no_compiler_is_a_clear_error(name, tmp_path):
    (tmp_path / "empty-folder").mkdir()
    (tmp_path / "not-executable").write_text("text")
    with pytest.raises(TriageError, match="no iree-compile") as raised:
        find_toolchain(tmp_path / name)
    assert "path of an iree-compile" in raised.value.hint


def test_the_build_id_follows_content_not_place(tmp_path):
    builds = [
        write_script(tmp_path / name / "iree-compile", code)
        for name, code in zip("abc", "112", strict=True)
    ]
    first, copy, rebuilt = (find_toolchain(build).build_id for build in builds)
    assert first == copy != rebuilt


@pytest.mark.parametrize("name", ["distribution.mlir", "dominance.mlir", "segfault.mlir"])
def test_without_iree_opt_the_compiler_prints_the_same_ir(name, sample, toolchain):
    alone = sample(name, Toolchain(toolchain.compile, None))
    assert reprint(alone, *GENERIC).strip() == reprint(sample(name), *GENERIC).strip()


def test_without_iree_opt_invalid_ir_is_still_rejected(sample, toolchain):
    alone = sample("dominance.mlir", Toolchain(toolchain.compile, None))
    invalid = alone.with_ir(alone.ir.text().replace("addf %exp,", "addf %sigmoid,"))
    assert "does not dominate" in verify(invalid).output
    assert reprint(invalid) is None
    with pytest.raises(TriageError, match="no iree-opt beside"):
        _ = replace(alone, tool="iree-opt").program
