"""Lists the commits between the two releases that a maintainer should look at first.

The guilty code is found by name in IREE's source: the pattern's class, the functions on the stack,
and the pass's class. Commits to those files come first. A pass often leaves its work to helpers,
so the files whose headers it includes come next. If the code is another project's, the commits are
those that move IREE to a newer version of that project.
"""

import re
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from triage.classifiers import Owner
from triage.commands.explain.cause import Cause, Commit
from triage.commands.explain.subject import Subject
from triage.compiler.launch import Trust, run_on_input
from triage.compiler.launch.needs import Needs
from triage.compiler.toolchain import Toolchain
from triage.errors import TriageError
from triage.system.process import Limits
from triage.system.scratch import scratch_dir

# More than this is no longer a place to start.
_MAX_COMMITS = 10
_LIMITS = Limits(seconds=120)
_SOURCES = "compiler/*.cpp"
_INCLUDE = re.compile(r'^#include "(iree/compiler/.*)\.h"', re.MULTILINE)
# Nearly every pass includes these, and nearly every commit changes one.
_COMMON_HEADER = re.compile(r"/Passes$|/IR/")
_SUBMODULES = {
    Owner.LLVM: "third_party/llvm-project",
    Owner.MLIR: "third_party/llvm-project",
    Owner.TORCH_MLIR: "third_party/torch-mlir",
    Owner.STABLEHLO: "third_party/stablehlo",
}


class Checkout:
    """A clone of IREE, which is only read. It needs no work tree."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder.absolute()
        if shutil.which("git") is None:
            raise TriageError("--iree-source needs git", "install git, or leave the option out")
        if self._git("rev-parse", "--git-dir") is None:
            raise TriageError(
                f"{folder} is not a git repository", "give --iree-source a clone of iree-org/iree"
            )

    def commit_of(self, build: Toolchain) -> str | None:
        """The commit that the build names in its version, or else its release's tag."""
        found = re.match(r"(\d+\.\d+\.\d+)?.*?(?:@ ([0-9a-f]{7,40}))?$", build.version)
        names = [found[2], found[1] and f"v{found[1]}"] if found else []
        commits = (self._git("rev-parse", "--verify", "-q", f"{n}^{{commit}}") for n in names if n)
        return next((commit.strip() for commit in commits if commit), None)

    def is_ancestor(self, one: str, other: str) -> bool:
        return self._git("merge-base", "--is-ancestor", one, other) is not None

    def files_with(self, commit: str, pattern: str) -> list[str]:
        found = self._git("grep", "-lE", "-e", pattern, commit, "--", f":(top){_SOURCES}") or ""
        return [line.partition(":")[2] for line in found.splitlines()]

    def helpers_of(self, commit: str, file: str) -> list[str]:
        headers = _INCLUDE.findall(self._git("show", f"{commit}:{file}") or "")
        return [f"compiler/src/{each}.cpp" for each in headers if not _COMMON_HEADER.search(each)]

    def log(self, span: str, files: Sequence[str]) -> list[Commit]:
        paths = [f":(top){file}" for file in files]
        listed = (
            self._git("log", "--no-merges", "--format=%H %s", span, "--", *paths) if paths else ""
        )
        return [Commit(*line.partition(" ")[::2]) for line in (listed or "").splitlines()]

    def _git(self, *words: str) -> str | None:
        argv = ["git", "-C", str(self._folder), "-c", "grep.fullName=true", "--no-pager", *words]
        with scratch_dir() as folder:
            printed = folder / "printed"
            outcome = run_on_input(Trust.USER, argv, folder, _LIMITS, Needs(), stdout=printed)
            return printed.read_text("utf-8", errors="replace") if outcome.succeeded else None


def find_commits(subject: Subject, cause: Cause) -> Cause:
    if subject.iree_source is None:
        return cause
    if subject.good is None or subject.good.toolchain == subject.case.toolchain:
        return cause.limited_by("Commits are listed only with a good release: add --good-compiler.")
    if cause.made_by is None:
        return cause
    checkout = Checkout(subject.iree_source)
    faulty, good = map(checkout.commit_of, (subject.case.toolchain, subject.good.toolchain))
    if faulty is None:
        return cause.limited_by(
            "The clone lacks the commit of the faulty build, or that build does not name one."
        )
    if good is None:
        if not checkout.is_ancestor(faulty, "HEAD") or not _is_newer(subject):
            return cause.limited_by("The clone lacks the commit of the good build: fetch it.")
        good = "HEAD"
        cause = cause.limited_by(
            "The clone lacks the commit of the good build, so the commits are those up to its HEAD."
        )
    # A good release that is the older one makes this a regression.
    span = f"{good}..{faulty}" if checkout.is_ancestor(good, faulty) else f"{faulty}..{good}"
    commits: dict[Commit, None] = {}
    for files in _files_by_rank(checkout, faulty, subject, cause):
        commits.update(dict.fromkeys(checkout.log(span, files)))
        if len(commits) >= _MAX_COMMITS:
            break
    return replace(cause, commits=tuple(commits)[:_MAX_COMMITS])


def _is_newer(subject: Subject) -> bool:
    assert subject.good is not None
    builds = subject.case.toolchain, subject.good.toolchain
    faulty, good = (
        [int(n) for n in re.findall(r"\d+", b.version.partition(" ")[0])] for b in builds
    )
    return good > faulty


def _files_by_rank(
    checkout: Checkout, commit: str, subject: Subject, cause: Cause
) -> Iterator[list[str]]:
    """Groups of files that may hold the fault, the likeliest first."""
    if cause.owner in _SUBMODULES:
        yield [_SUBMODULES[cause.owner]]
    if cause.pattern:
        yield checkout.files_with(commit, rf"(struct|class) {_last_name(cause.pattern)}\b")
    if cause.made_by == cause.shows_in:
        for frame in subject.failure.frames[:2]:
            if re.fullmatch(r"[\w:]+", frame) and "iree_compiler" in subject.output:
                name = "::".join(frame.split("::")[-2:])
                yield checkout.files_with(commit, rf"^[A-Za-z].*\b{name}\(")
    if cause.pass_class:
        name = _last_name(cause.pass_class)
        own = checkout.files_with(commit, rf"(struct|class) {name}\b|impl::{name}Base\b")
        yield own
        helpers = [helper for file in own for helper in checkout.helpers_of(commit, file)]
        beside = {str(Path(file).parent) for file in own}
        yield [helper for helper in helpers if str(Path(helper).parent) in beside]
        yield helpers


def _last_name(qualified: str) -> str:
    """`Fold` for `mlir::(anonymous namespace)::Fold<mlir::Op>`."""
    return re.sub(r"\W", "", qualified.partition("<")[0].rpartition("::")[2])
