"""IREE's own end-to-end tests, which check themselves. See --help."""

import fnmatch
import json
import re
import shlex
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import click
from measure import installed_script

_SUITE = re.compile(r"^iree_check_single_backend_test_suite\((.*?)^\)", re.MULTILINE | re.DOTALL)
# The first decimal number that a check expects, outside a comment.
_EXPECTED = re.compile(
    r"^[^/\n]*check\.expect_\w+_const\s*\([^,]*,\s*dense<[\s\[]*(-?\d[\d.e+-]*)(?=[\s,\]>])",
    re.MULTILINE,
)


def _tests(folder: Path) -> Iterator[tuple[Path, list[str]]]:
    """Each file that IREE's CI runs on llvm-cpu, with the flags of the first suite that has it."""
    seen = set()
    for lists in sorted(folder.rglob("CMakeLists.txt")):
        for suite in _SUITE.findall(lists.read_text()):
            fields: dict[str, list[str]] = {}
            for word in shlex.split(suite, comments=True):
                if word.isupper() and word.replace("_", "").isalpha():
                    values = fields.setdefault(word, [])
                else:
                    values.append(word)
            if fields.get("TARGET_BACKEND") != ["llvm-cpu"] or "DRIVER" not in fields:
                continue
            flags = ["--iree-hal-target-backends=llvm-cpu", *fields.get("COMPILER_FLAGS", ())]
            flags += [f"--iree-input-type={name}" for name in fields.get("INPUT_TYPE", ())]
            for file in (lists.parent / name for name in fields["SRCS"]):
                if file.exists() and file not in seen:
                    seen.add(file)
                    yield file, flags


def _check(file: Path, flags: list[str], compiler: str) -> tuple[int, dict[str, Any]]:
    argv = [installed_script("triage"), "check", file, "--run", "--json", "--compiler", compiler]
    done = subprocess.run([*argv, "--", *flags], capture_output=True, text=True)
    return done.returncode, json.loads(done.stdout or "{}")


def _with_other_expectation(text: str) -> str | None:
    found = _EXPECTED.search(text)
    if found is None:
        return None
    number = float(found[1])
    other = f"{number * 1.5 + 1.25:e}" if "." in found[1] else str(int(number) ^ 1)
    return text[: found.start(1)] + other + text[found.end(1) :]


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--compiler", required=True, help="The release that those tests belong to.")
@click.option("--case", "glob", default="*", help="A file's path inside FOLDER, or a glob.")
@click.option("--jobs", default=2, help="Tests at once.")
def main(folder: Path, compiler: str, glob: str, jobs: int) -> None:
    """Run the llvm-cpu tests in FOLDER, which is IREE's tests/e2e.

    Each must be accepted. One that expects a constant must then fail with another number there.
    """

    def run(test: tuple[Path, list[str]]) -> list[str]:
        file, flags = test
        status, found = _check(file, flags, compiler)
        outcomes = ["accepted" if status == 0 else "not accepted"]
        if status == 0 and (changed := _with_other_expectation(file.read_text())):
            with tempfile.TemporaryDirectory() as scratch:
                (Path(scratch) / file.name).write_text(changed)
                status, found = _check(Path(scratch) / file.name, flags, compiler)
            is_caught = (found.get("run") or {}).get("verdict") == "differs"
            outcomes.append("changed and caught" if is_caught else "changed and not caught")
        if "not" in outcomes[-1]:
            said = found.get("error") or (found.get("run") or {}).get("reason") or found
            click.echo(f"{file.relative_to(folder)}: {outcomes[-1]}, status {status}: {said}")
        return outcomes

    tests = [t for t in _tests(folder) if fnmatch.fnmatch(str(t[0].relative_to(folder)), glob)]
    with ThreadPoolExecutor(jobs) as pool:
        counts = Counter(outcome for outcomes in pool.map(run, tests) for outcome in outcomes)
    click.echo(f"Of {len(tests)} files: " + ", ".join(f"{n} {name}" for name, n in counts.items()))


if __name__ == "__main__":
    main()
