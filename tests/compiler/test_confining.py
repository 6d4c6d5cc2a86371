"""Bundles and RUN lines on the real compiler, with the screen off, so confinement stands alone."""

import json
import shlex
from dataclasses import replace

import pytest
from support import CPU, needs_confinement, triage, write_script

from triage.bundle import reading
from triage.commands.replay import staging
from triage.compiler.case import run_case
from triage.compiler.launch import Trust
from triage.errors import TriageError
from triage.frontends import load_case, safety
from triage.system.confinement import SWITCH
from triage.system.process import Limits

ADD = "func.func @f(%a: tensor<4xf32>) -> tensor<4xf32> {\n  %0 = arith.addf %a, %a : tensor<4xf32>\n  return %0 : tensor<4xf32>\n}\n"
SPEC = 'module attributes {transform.with_named_sequence} {\n  transform.named_sequence @__transform_main(%a: !transform.any_op {transform.readonly}) {\n    transform.print {name = "the marker was read"}\n    transform.yield\n  }\n}\n'
VMVX = ("--iree-hal-target-backends=vmvx", "--compile-to=preprocessing")
KERNEL = """hal.executable public @e {
  hal.executable.variant public @v target(<"llvm-cpu", "embedded-elf-x86_64", {cpu = "generic", cpu_features = "", target_triple = "x86_64-unknown-unknown-eabi-elf"}>) objects([#hal.executable.object<{path = "NAME"}>]) {
    hal.executable.export public @k ordinal(0) layout(#hal.pipeline.layout<bindings = []>)
    builtin.module { func.func @k() { return } }
  }
}
"""


@pytest.fixture
def no_screen(monkeypatch):
    monkeypatch.setattr(safety, "hazard", lambda flag: None)
    monkeypatch.setattr(reading, "is_plain", lambda name: True)
    for screen in ("screen_flags", "screen_files", "screen_env"):
        monkeypatch.setattr(staging, screen, lambda *args: None)


def writing(marker):
    return (
        *VMVX,
        f"--iree-preprocessing-pass-pipeline=builtin.module(snapshot-op-locations{{filename={marker}}})",
    )


def with_run_line(folder, flags, text=ADD):
    (folder / "in.mlir").write_text(f"// RUN: iree-compile %s {shlex.join(flags)}\n{text}")
    return folder / "in.mlir"


def bundle(folder, flags, text=ADD):
    folder.mkdir()
    (folder / "repro.mlir").write_text(text)
    failure = {"kind": "crash", "signature": "crash: x", "message": "x"}
    (folder / "report.json").write_text(json.dumps({"flags": flags, "failure": failure}))
    return folder


def staged(folder, toolchain, *flags):
    return staging.stage(reading.read_bundle(folder), staging.Choices(toolchain, flags)).case


def output_of(case):
    try:
        return run_case(case, Limits(60)).output
    except TriageError as error:
        return str(error)


@needs_confinement
@pytest.mark.parametrize("stranger", ["RUN line", "bundle"])
def test_a_pass_cannot_write_outside(no_screen, tmp_path, toolchain, stranger):
    marker = tmp_path / "marker"
    if stranger == "bundle":
        case = staged(bundle(tmp_path / "b", writing(marker)), toolchain)
    else:
        case = load_case(with_run_line(tmp_path, writing(marker)))
    with pytest.raises(TriageError, match=r"is confined.*Permission denied"):
        run_case(case.with_ir(ADD), Limits(60))
    assert not marker.exists()
    run_case(replace(case, trust=Trust.USER), Limits(60))
    assert marker.exists()


def test_typed_flags_are_not_confined(tmp_path):
    source = with_run_line(tmp_path, VMVX)
    assert run_case(load_case(source, writing(tmp_path / "marker")), Limits(60)).succeeded
    assert (tmp_path / "marker").exists()


@needs_confinement
def test_a_bundle_reads_only_its_own_files_and_those_that_the_user_names(
    no_screen, tmp_path, toolchain
):
    (tmp_path / "spec.mlir").write_text(SPEC)
    flag = f"--iree-preprocessing-transform-spec-filename={tmp_path}/spec.mlir"
    folder = bundle(tmp_path / "b", [*VMVX, flag])
    assert "the marker was read" not in output_of(staged(folder, toolchain))
    assert "the marker was read" in output_of(staged(folder, toolchain, flag))
    assert "the marker was read" in output_of(load_case(with_run_line(tmp_path, [*VMVX, flag])))


@needs_confinement
def test_the_shell_behind_the_linker_is_confined(no_screen, tmp_path, toolchain, monkeypatch):
    monkeypatch.setenv("MARKER", str(tmp_path / "marker"))
    name = "k;echo >$MARKER;.o"
    flags = ["--compile-from=executable-sources", "--iree-hal-executable-object-search-path=."]
    folder = bundle(tmp_path / "b", flags, KERNEL.replace("NAME", name))
    (folder / name).write_bytes(b"\x7fELF")
    case = staged(folder, toolchain)
    output_of(case)
    assert not (tmp_path / "marker").exists()
    output_of(replace(case, trust=Trust.USER))
    assert (tmp_path / "marker").exists()


def test_an_object_of_a_run_line_needs_a_plain_name(tmp_path):
    (tmp_path / "k;true;.o").write_bytes(b"\x7fELF")
    with pytest.raises(TriageError, match="a shell could take for a command"):
        load_case(with_run_line(tmp_path, CPU, KERNEL.replace("NAME", "k;true;.o")))


@needs_confinement
def test_a_wrapper_in_the_home_folder_links_but_reads_no_more_of_it(tmp_path, toolchain):
    (tmp_path / "marker").write_text("the marker was read")
    wrapper = tmp_path / "iree-compile"
    wrapper.write_text(
        '#!/bin/sh\ngrep -s . "$HOME/marker" && [ "$1" != --version ] && exit 1\n'
        f'exec {shlex.quote(str(toolchain.compile))} "$@"\n'
    )
    wrapper.chmod(0o755)
    source, env = with_run_line(tmp_path, CPU), {"HOME": str(tmp_path)}
    result = triage("check", source, "--compiler", wrapper, env=env)
    assert result.returncode == 0 and "unconfined" not in result.stderr, result.stderr
    result = triage("check", source, "--compiler", wrapper, env={**env, SWITCH: "1"})
    assert result.returncode == 1 and f"unconfined, with your own rights: {SWITCH}" in result.stderr


@needs_confinement
def test_a_wrapper_that_cannot_be_confined_is_said_to_run_free(tmp_path):
    wrapper = write_script(tmp_path / "build/iree-compile", f"open({str(tmp_path / 'log')!r}, 'a')")
    result = triage("check", with_run_line(tmp_path, CPU), "--compiler", wrapper)
    assert result.returncode == 0
    assert result.stderr.count("does not work in confinement") == 1
