import pytest

from triage.commands.reduce.search.candidate import Candidate
from triage.compiler.case import Case, Source
from triage.compiler.flags import Flags
from triage.compiler.loading import load


@pytest.fixture(scope="session")
def read(toolchain):
    def parse(ir):
        module = load(Case(Source(ir), Flags(), toolchain))
        assert module is not None, "the test's own IR is invalid"
        return Candidate(module)

    return parse
