"""The real compiler, and the labelled logs and cases."""

import json
import re

import pytest
from support import CPU, HIP, SAMPLES, SHARED, needs_shared, shared_cases

from triage.classifiers import Kind, classify
from triage.commands.classify.reading import read_log
from triage.compiler.printing import reprint
from triage.compiler.trial import NAME_FAILING_PASS, run_trial
from triage.frontends import load_case
from triage.system.process import Limits

VALID = "func.func @f(%a: tensor<4xf32>) -> tensor<4xf32> {\n  %0 = arith.addf %a, %a : tensor<4xf32>\n  return %0 : tensor<4xf32>\n}\n"


def compile_text(tmp_path, text, flags):
    path = tmp_path / "other name.mlir"
    path.write_text(text)
    return run_trial(load_case(str(path), flags), Limits(60)).failure


@pytest.mark.parametrize(
    "flags",
    [
        ("--iree-opt-level=O1",),
        ("--iree-hal-target-device=hip",),
        ("--iree-hal-target-device=hip", "--iree-rocm-target=gfx1"),
        ("--iree-hal-target-device=none",),
        ("--iree-hal-target-backends=none",),
        (*CPU[:2], "--iree-llvmcpu-target-cpu=none"),
        (*CPU, "--iree-opt-level=O9"),
        (*CPU, "--iree-input-type=other"),
        (*CPU, "--compile-from=hal", "--compile-to=flow"),
        (*HIP, "--iree-no-such-flag"),
    ],
)
def test_flag_mistakes(tmp_path, flags):
    assert compile_text(tmp_path, VALID, flags).kind is Kind.USAGE


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("%a, %a", "%a, %b"),
        ("arith.addf", "arith.nothing"),
        ("arith.addf", "nothing.addf"),
        ("%0 : tensor<4xf32>", "%0 : tensor<5xf32>"),
        ("%0 =", "%a ="),
        ("%a : tensor<4xf32>", "%a : tensor<4xf32"),
        ("%a : tensor<4xf32>", "%a : tensor<4xf32, #hal.nothing>"),
        ("%a : tensor<4xf32>", "%a : !nothing"),
        ("\n}\n", "\n"),
    ],
)
def test_parser_errors(tmp_path, old, new):
    assert compile_text(tmp_path, VALID.replace(old, new), CPU).kind is Kind.INVALID_INPUT


@pytest.mark.parametrize(
    "name", ["amdgpu-backend", "distribution", "dominance", "link", "segfault"]
)
def test_the_form_of_the_input_and_diagnostic_flags_do_not_matter(tmp_path, name):
    case = load_case(str(SAMPLES / f"{name}.mlir"), ())
    plain = run_trial(case, Limits(60)).failure
    flags = (*case.flags, *NAME_FAILING_PASS, "--mlir-print-op-on-diagnostic=false")
    generic = compile_text(tmp_path, reprint(case, "--mlir-print-op-generic"), flags)
    assert generic.signature == plain.signature
    assert generic.pass_name


@needs_shared
def test_labelled_logs():
    labels = json.loads((SHARED / "logs/labels.json").read_text())
    found = {
        label["file"]: read_log(SHARED / "logs" / label["file"])[0].failure for label in labels
    }
    for label in labels:
        failure = found[label["file"]]
        assert failure.kind.value == label["kind"], label["file"]
        assert label["must_mention"] in failure.message, label["file"]
        assert all(found[other].signature == failure.signature for other in label["same_bug_as"])
        assert all(found[other].signature != failure.signature for other in label["differs_from"])


@needs_shared
@pytest.mark.parametrize(("source", "labels"), shared_cases())
def test_labelled_cases(source, labels):
    failure = classify(source.with_name("stderr.txt").read_text(), labels["exit"])
    assert failure.kind.value == labels["kind"]
    if failure.kind is Kind.CRASH:
        assert all(re.search(pattern, failure.signature) for pattern in labels["match"])
