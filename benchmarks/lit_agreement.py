"""Does `triage check` give IREE's own tests the result that their RUN lines have? See --help."""

import fnmatch
import json
import os
import re
import resource
import subprocess
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import click
from measure import installed_script

import triage
from triage.compiler.lit.programs import FILECHECK_ENV, find_filecheck
from triage.compiler.toolchain import Toolchain, find_toolchain
from triage.errors import TriageError
from triage.system.events import muted

_TARGET_SHARE = 0.99
_TIMEOUT_SECONDS = 300
_NOT_FOUND_STATUS = 127
_WORDS = {0: "passes", 1: "fails", 2: "rejected", 3: "cannot tell"}
# A rejected flag or input is a failure too, and a missing program is none that triage can judge.
_AGREEING = {("passes", 0), ("fails", 1), ("fails", 2), ("lacks a program", 3)}


def _script(test: Path) -> str:
    """The RUN lines for bash, made as lit makes them and with none of triage's own code."""
    lines = (line.strip() for line in re.findall(r"RUN:(.*)", test.read_text(errors="replace")))
    commands = "\n".join(lines).replace("\\\n", " ").splitlines()
    # The environment has this option too. IREE's own FileCheck takes it twice, but LLVM 14's not.
    commands = [command.replace("--enable-var-scope", "") for command in commands]
    values = {"s": str(test), "S": str(test.parent), "p": str(test.parent), "t": "tmp", "%": "%"}
    joined = " &&\n".join(f"{{ {command}; }}" for command in commands if command)
    return "set -o pipefail\n" + re.sub("%([sSpt%])", lambda found: values[found[1]], joined)


def by_hand(test: Path, toolchain: Toolchain, timeout: float = _TIMEOUT_SECONDS) -> str:
    """Say whether the test `passes`, `fails` or `lacks a program`, with this build's tools."""
    tools = [toolchain.compile, toolchain.tool("iree-run-module"), find_filecheck(toolchain)]
    search_path = os.pathsep.join([*(str(tool.parent) for tool in tools if tool), os.defpath])
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run(
            ["timeout", "--signal=KILL", str(timeout), "bash", "-c", _script(test)],
            cwd=folder,
            env={
                **os.environ,
                **FILECHECK_ENV,
                "PATH": search_path,
                "LLVM_DISABLE_SYMBOLIZATION": "1",
            },
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
    if done.returncode == _NOT_FOUND_STATUS or b": command not found" in done.stderr:
        return "lacks a program"
    is_expected_to_fail = "XFAIL: *" in test.read_text(errors="replace")
    return "passes" if bool(done.returncode) == is_expected_to_fail else "fails"


def by_command(test: Path, toolchain: Toolchain) -> tuple[int, str]:
    argv = [installed_script("triage"), "check", test, "--json", "--compiler", toolchain.compile]
    done = subprocess.run(argv, capture_output=True, text=True)
    found = json.loads(done.stdout or "{}")
    said = found.get("error") or (found.get("failure") or {}).get("message") or found.get("test")
    return done.returncode, str(said or done.stderr)


def by_function(test: Path, toolchain: Toolchain) -> tuple[int, str]:
    try:
        with muted():
            failure = triage.check(test, compiler=toolchain.compile, timeout=_TIMEOUT_SECONDS)
    except TriageError as error:
        return error.status, str(error)
    return (1, failure.message) if failure else (0, "")


def _with_a_wrong_check(test: Path, folder: Path) -> Path | None:
    """A copy whose last plain CHECK line cannot match, among links to its neighbours."""
    text = test.read_text(errors="surrogateescape")
    checks = list(re.finditer(r"//\s*CHECK: ", text))
    if not checks:
        return None
    for other in test.parent.iterdir():
        if other != test:
            (folder / other.name).symlink_to(other)
    changed = f"{text[: checks[-1].end()]}no.such.op {text[checks[-1].end() :]}"
    (folder / test.name).write_text(changed, errors="surrogateescape")
    return folder / test.name


def _processor_seconds() -> float:
    used = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(each.ru_utime + each.ru_stime for each in used)


@click.command(context_settings={"show_default": True})
@click.argument("tree", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--compiler", required=True, help="The release that those tests belong to.")
@click.option("--case", "glob", default="*", help="A file's path inside TREE, or a glob.")
@click.option("--break-every", default=10, help="Also try every Nth test with a wrong CHECK line.")
@click.option("--in-process", is_flag=True, help="Call triage.check(), to save starting Python.")
@click.option("-j", "--jobs", default=1, help="Tests at once.")
def main(
    tree: Path, compiler: str, glob: str, break_every: int, in_process: bool, jobs: int
) -> None:
    """Run each test in TREE, a checkout of IREE, whose RUN lines name iree-opt. Run it once in
    bash and once with triage, and print each one on which they disagree.

    Nearly all of a release's own tests pass, and so would a tool that ran nothing. So some are also
    run with a CHECK line that cannot match. Use a tree that you trust: bash runs it unconfined.
    """
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    toolchain = find_toolchain(compiler)
    filecheck = find_filecheck(toolchain)
    if filecheck is None or not filecheck.with_name("not").exists():
        raise click.UsageError("LLVM's FileCheck and `not` are needed; install llvm-14-tools")
    tests = [
        path
        for path in sorted(tree.absolute().rglob("*.mlir"))
        if fnmatch.fnmatch(str(path.relative_to(tree.absolute())), glob)
        and "third_party" not in path.relative_to(tree.absolute()).parts
        and re.search(r"RUN:.*\biree-opt\b", path.read_text(errors="replace"))
    ]
    if not tests:
        raise click.UsageError(f"no test under {tree} runs iree-opt")

    def compare(test: Path, label: str) -> tuple[str, int]:
        wanted = by_hand(test, toolchain)
        status, said = (by_function if in_process else by_command)(test, toolchain)
        is_agreed = (wanted, status) in _AGREEING
        if not is_agreed or (wanted != "passes" and "wrong CHECK" not in label):
            seen = f"by hand it {wanted}; triage: {_WORDS.get(status, status)}: {said[:300]}"
            click.echo(f"{'agree' if is_agreed else 'DISAGREE'} {label}: {seen}")
        return wanted, status

    def compare_broken(test: Path) -> tuple[str, int] | None:
        with tempfile.TemporaryDirectory() as folder:
            broken = _with_a_wrong_check(test, Path(folder))
            return compare(broken, f"{test.name} with a wrong CHECK") if broken else None

    started = time.perf_counter()
    with ThreadPoolExecutor(jobs) as pool:
        as_they_are = pool.map(lambda t: compare(t, str(t.relative_to(tree.absolute()))), tests)
        results = {"As they are": Counter(as_they_are)}
        if break_every:
            broken = filter(None, pool.map(compare_broken, tests[::break_every]))
            results["With a wrong CHECK line"] = Counter(broken)
    for title, counts in results.items():
        agreed, total = sum(counts[pair] for pair in _AGREEING), counts.total()
        share = agreed / max(total, 1)
        click.echo(
            f"\n{title}: {agreed} of {total} agree, {share:.1%} (target {_TARGET_SHARE:.0%})"
        )
        for (wanted, status), count in counts.most_common():
            click.echo(f"  {count:5} by hand: {wanted}; triage: {_WORDS.get(status, status)}")
    click.echo(f"\n{_processor_seconds():.0f} processor s, {time.perf_counter() - started:.0f} s")


if __name__ == "__main__":
    main()
