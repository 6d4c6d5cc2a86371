"""The cases of `causes.py`: its own corpus of references, and folders of further ones."""

import json
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
import yaml

CORPUS = Path(__file__).resolve().parent / "causes.yaml"
_VERSION = 1
_SPLIT_MARKER = "// -----"


@dataclass(frozen=True)
class CauseCase:
    """A failure of the release `compiler`, which the commit `fix` mends in `fixed_in`.

    `input` is a file, or the commit, path and `split_index` of a part of one of IREE's tests.
    `answers` has the right names for each field. An empty list means that any name is wrong, and
    `None` that the field is not graded. `options` are those of `triage explain`.
    """

    group: str
    title: str
    compiler: str
    fixed_in: str
    fix: str
    input: Path | Mapping[str, Any]
    flags: Sequence[str]
    answers: Mapping[str, Sequence[str] | None]
    options: Sequence[str] = ()

    @property
    def name(self) -> str:
        return f"{self.group}/{self.title}"

    @property
    def tool(self) -> str:
        is_compile = any(flag.startswith("--iree-hal-target-") for flag in self.flags)
        return "iree-compile" if is_compile else "iree-opt"

    @property
    def is_one_pass(self) -> bool:
        return self.tool == "iree-opt"

    def input_text(self, source: Path) -> str:
        if isinstance(self.input, Path):
            return self.input.read_text()
        name = f"{self.input['commit']}:{self.input['path']}"
        shown = subprocess.run(["git", "-C", source, "show", name], capture_output=True, text=True)
        if shown.returncode:
            raise click.ClickException(f"{source} lacks {name}; fetch iree-org/iree into it")
        part = shown.stdout.split(_SPLIT_MARKER)[self.input["split_index"]]
        return "".join(line for line in part.splitlines(True) if not line.lstrip().startswith("//"))


def read_corpus(path: Path = CORPUS) -> list[CauseCase]:
    listed = yaml.safe_load(path.read_text())
    if listed["version"] > _VERSION:
        raise click.ClickException(f"{path} is in a newer format; update the checkout")
    return [
        CauseCase(
            each["group"],
            each["commit"][:10],
            *each["releases"],
            each["commit"],
            {name: each[name] for name in ("commit", "path", "split_index")},
            each["flags"],
            {"made_by": each["made_by"], "pattern": each["patterns"], "phase": None},
        )
        for each in listed["cases"]
    ]


def read_folder(folder: Path) -> list[CauseCase]:
    """Read each `NAME/case.json`. A `run_case` is a folder of inputs and expected outputs."""
    cases = []
    for file in sorted(folder.absolute().glob("*/case.json")):
        fields, options = json.loads(file.read_text()), []
        if "run_case" in fields:
            data = file.parent / fields["run_case"]
            options = ["--run", f"--rtol={fields['rtol']}", f"--atol={fields['atol']}"]
            options += [f"--input=@{each}" for each in sorted(data.glob("input_*.npy"))]
            options += [f"--expected-output=@{e}" for e in sorted(data.glob("expected_*.npy"))]
        given = fields["input"]
        answers = {
            "made_by": fields["made_by"],
            "pattern": [fields["pattern"]] if fields["pattern"] else [],
            "phase": [fields["phase"]] if fields["phase"] else None,
        }
        cases.append(
            CauseCase(
                folder.name,
                file.parent.name,
                fields["compiler"],
                fields["fixed_in"],
                fields["fix_commit"],
                file.parent / given if isinstance(given, str) else given,
                fields["flags"],
                answers,
                options,
            )
        )
    return cases
