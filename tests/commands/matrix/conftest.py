"""Small programs for the real compiler, and ways to sweep them in this process."""

import json
import shlex
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from triage.cli.main import cli

# Stopping after the stream phase counts dispatches in a fraction of a whole compile's time.
QUICK = (
    "--iree-hal-target-device=local",
    "--iree-hal-local-target-device-backends=vmvx",
    "--compile-to=stream",
)
FORCED = "--iree-preprocessing-pass-pipeline=builtin.module(util.func(iree-preprocessing-make-single-dispatch))"


def matmuls(count, size=4):
    """A program that makes `count` calls of one executable."""
    tensor = f"tensor<{size}x{size}xf32>"
    lines = [f"func.func @f(%v0: {tensor}) -> {tensor} {{"]
    for n in range(count):
        lines.append(
            f"  %v{n + 1} = linalg.matmul ins(%v{n}, %v{n} : {tensor}, {tensor}) outs(%v{n} : {tensor}) -> {tensor}"
        )
    return "\n".join([*lines, f"  return %v{count} : {tensor}", "}", ""])


# Valid IR that fails early: nothing can lower a cast between unrelated types.
FAILING = """func.func @f(%x: tensor<4xf32>) -> tensor<8xi8> {
  %y = builtin.unrealized_conversion_cast %x : tensor<4xf32> to tensor<8xi8>
  return %y : tensor<8xi8>
}
"""


@pytest.fixture
def ir():
    return SimpleNamespace(matmuls=matmuls, failing=FAILING, quick=QUICK, forced=FORCED)


@pytest.fixture
def here(tmp_path, monkeypatch):
    """An empty current folder."""
    folder = tmp_path / "client"
    folder.mkdir()
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def matrix(here):
    """Runs `triage matrix`. With --json, the result has the document as `.json`."""

    def run(*args, flags=QUICK):
        argv = ["matrix", *map(str, args), "--", *flags]
        result = CliRunner().invoke(cli, argv, catch_exceptions=False)
        result.json = json.loads(result.stdout) if "--json" in args else None
        return result

    return run


@pytest.fixture
def wrapper(tmp_path, toolchain):
    """Makes an `iree-compile` that runs some lines of shell, and then the real compiler."""

    def make(lines="", folder="wrapper"):
        path = tmp_path / folder / "iree-compile"
        path.parent.mkdir(exist_ok=True)
        path.write_text(f'#!/bin/sh\n{lines}\nexec {shlex.quote(str(toolchain.compile))} "$@"\n')
        path.chmod(0o755)
        if not path.with_name("iree-opt").exists():
            path.with_name("iree-opt").symlink_to(toolchain.opt)
        return path

    return make
