import pytest

from triage.commands.reduce.search.candidate import Candidate
from triage.compiler.case import Case, Source
from triage.compiler.flags import Flags
from triage.compiler.loading import load, run_pass
from triage.compiler.printing import reprint
from triage.reducers.edit import CompilerPass, Context, apply_edits
from triage.system.process import Limits


@pytest.fixture
def candidates(toolchain):
    """What a reducer makes of some IR, one edit at a time, in the usual form.

    Every candidate that the search would compile must verify.
    """

    def make(reducer, ir, focus=None, **context):
        case = Case(Source(ir), Flags(), toolchain)
        module = load(case)
        assert module is not None, "the test's own IR is invalid"
        before = Candidate(module)
        ids = frozenset(op.id for op in module.walk() if op.name == focus)
        texts = []
        for edit in reducer.propose(module, Context(ids, **context)):
            is_pass = isinstance(edit, CompilerPass)
            after = Candidate(
                run_pass(case, Limits(), module, edit.flag)
                if is_pass
                else apply_edits(module, [edit])
            )
            if after.improves_on(before):
                text = reprint(
                    Case(Source(after.text), Flags(), toolchain), "--mlir-print-local-scope"
                )
                assert text is not None, f"invalid IR from {edit}:\n{after.text}"
                texts.append(" ".join(text.split()))
        return texts

    return make


@pytest.fixture
def gives(candidates, toolchain):
    """Asserts that one of a reducer's edits turns `before` into `after`."""

    def check(reducer, before, after, **options):
        expected = reprint(Case(Source(after), Flags(), toolchain), "--mlir-print-local-scope")
        assert expected is not None, "the test's own IR is invalid"
        assert " ".join(expected.split()) in candidates(reducer, before, **options)

    return check
