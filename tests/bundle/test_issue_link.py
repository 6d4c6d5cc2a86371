"""The link to a new issue goes to the owner, in the form that its tracker takes."""

from dataclasses import replace
from urllib.parse import parse_qs, urlsplit

import pytest

from triage.bundle.contents import Part, ReductionResult
from triage.bundle.files import URL_CHARACTERS
from triage.bundle.issue_link import issue_link
from triage.classifiers import Failure, Kind
from triage.symptoms.fails import Fails
from triage.system.process import Limits

SERIALIZE = "iree-hal-serialize-target-executables"


@pytest.fixture
def failing_in(sample):
    def result(pass_name, kind=Kind.VERIFIER, **fields):
        case, failure = sample("link.mlir"), Failure(kind, "a signature", "it broke", pass_name)
        whole = ReductionResult(Fails(failure=failure), failure, case, "", "", case, 9, 3, Limits())
        return whole.adding(Part(fields=fields))

    return result


def opened(result):
    link = urlsplit(issue_link(result, str))
    query = {name: values[0] for name, values in parse_qs(link.query).items()}
    return link.path.removesuffix("/issues/new"), query


@pytest.mark.parametrize(
    ("pass_name", "repository", "field"),
    [
        ("iree-flow-outline-constants", "/iree-org/iree", "what-happened"),
        ("canonicalize", "/iree-org/iree", "what-happened"),
        ("chlo-legalize-to-stablehlo", "/openxla/stablehlo", "what-happened"),
        ("convert-torch-to-linalg", "/llvm/torch-mlir", "body"),
        ("tosa-to-linalg", "/llvm/llvm-project", "body"),
    ],
)
def test_each_tracker_gets_its_own_form(failing_in, pass_name, repository, field):
    path, query = opened(failing_in(pass_name))
    assert path == repository and "it broke" in query[field]
    assert ("template" in query) == (field != "body")


def test_a_hang_goes_to_llvm_only_if_it_was_seen_there(failing_in):
    llvm = {"reproduces": True, "status": "", "command": "llc repro.ll", "pass": "Legalizer"}
    path, query = opened(failing_in(SERIALIZE, Kind.HANG, llvm=llvm))
    assert path == "/llvm/llvm-project" and query["title"].startswith("[Legalizer] hang")
    assert "llc repro.ll" in query["body"] and "iree-compile" not in query["body"]
    assert opened(failing_in(SERIALIZE, Kind.HANG))[0] == "/iree-org/iree"
    assert opened(failing_in(SERIALIZE, Kind.RESOURCE_LIMIT, llvm=llvm))[0] == "/iree-org/iree"


def test_a_long_command_is_left_out_of_the_body(failing_in):
    result = failing_in("tosa-to-linalg")
    result = replace(result, repro=result.repro.adding(f"--long={'x' * URL_CHARACTERS}"))
    body = opened(result)[1]["body"]
    assert "it broke" in body and "--long" not in body
