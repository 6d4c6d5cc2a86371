"""Which project owns a failure."""

import pytest

from triage.classifiers import Failure, Kind, owner_of

CHECKER = "iree-codegen-verify-workgroup-distribution"
SERIALIZE = "iree-hal-serialize-target-executables"


def illegal(op, pass_name):
    return Failure(Kind.LEGALIZATION, f"legalization: failed to legalize '{op}'", "", pass_name)


@pytest.mark.parametrize(
    ("op", "shows_in", "owner"),
    [
        ("torch.operator", "convert-torch-onnx-to-torch", "torch-mlir"),
        ("torch.aten.x", "torch-iree-func-conversion", "iree"),
        ("torch.aten.x", "canonicalize", "torch-mlir"),
        ("torch.aten.x", None, "torch-mlir"),
        ("stablehlo.x", "iree-stablehlo-to-iree-input", "iree"),
        ("chlo.x", "chlo-legalize-to-stablehlo", "stablehlo"),
        ("tosa.x", "tosa-to-linalg", "mlir"),
        ("vector.x", "convert-vector-to-scf", "mlir"),
        ("flow.x", "InlineExecutablesPass", "iree"),
        ("flow.x", "canonicalize", None),
        ("flow.x", "iree-flow-canonicalize", None),
        ("flow.x", None, None),
    ],
)
def test_the_pass_in_which_it_shows(op, shows_in, owner):
    assert owner_of(illegal(op, shows_in)) == owner


@pytest.mark.parametrize(
    ("made_by", "pattern", "owner"),
    [
        ("linalg-fuse-elementwise-ops", None, "mlir"),
        ("iree-codegen-gpu-pad-convs", "mlir::linalg::Pad", "iree"),
        ("canonicalize", "mlir::iree_compiler::IREE::Stream::(anonymous namespace)::A", "iree"),
        ("canonicalize", "mlir::ComposeCollapse<mlir::iree_compiler::IREE::Flow::AnOp>", "mlir"),
        ("canonicalize", "mlir::stablehlo::(anonymous namespace)::A", "stablehlo"),
        ("canonicalize", "(anonymous namespace)::A<mlir::tensor::PadOp>", None),
    ],
)
def test_the_guilty_pass_counts_where_it_is_known(made_by, pattern, owner):
    assert owner_of(illegal("scf.forall", CHECKER), made_by, pattern) == owner


def test_a_back_end_failure_is_llvm_s_unless_an_earlier_pass_made_it():
    failure = Failure(Kind.LLVM_BACKEND, "llvm-backend: Cannot select", "", SERIALIZE)
    assert owner_of(failure) == owner_of(failure, SERIALIZE) == "llvm"
    assert owner_of(failure, "iree-convert-to-rocdl") == "iree"
