import json

import pytest
from support import HIP, SAMPLES, triage

from triage.compiler.trial import diagnose
from triage.frontends import load_case
from triage.frontends.rejection import RejectedInput, reject
from triage.system.process import Limits

DOMINANCE = SAMPLES / "dominance.mlir"
IR = "func.func @f(%a: tensor<8xf32>) -> tensor<8xf32> {\n  return %a : tensor<8xf32>\n}\n"


def test_a_failure_ends_with_its_meaning_and_the_next_command():
    result = triage("check", "-j", "2", DOMINANCE.name, cwd=SAMPLES)
    *_, meaning, following = result.stdout.splitlines()
    assert result.returncode == 1
    assert meaning.split()[0] == "meaning"
    assert following.split() == ["next", "triage", "reduce", "-j", "2", DOMINANCE.name]


def test_standard_input_and_match():
    result = triage("check", "-", "--json", "--match", "not dominate", stdin=DOMINANCE.read_text())
    document = json.loads(result.stdout)
    assert (result.returncode, document["matches"]) == (1, True)
    assert document["failure"]["message"].startswith("stdin.mlir:")


@pytest.mark.parametrize(
    ("ir", "flags", "kind", "hint"),
    [
        (IR, ["--iree-hip-target=gfx942"], "usage", "use --iree-rocm-target=gfx942"),
        (
            IR.replace("return %a", "%0 = math.exp %a : tensor<8xf32>\nreturn %0"),
            [],
            "usage",
            "--iree-hal-target-device",
        ),
        (IR.replace("return", "tensor.pack"), HIP, "invalid-input", "linalg.pack in newer"),
    ],
)
def test_rejections_are_status_2_with_a_document_and_a_hint(ir, flags, kind, hint):
    result = triage("check", "-", "--json", "--", *flags, stdin=ir)
    assert (result.returncode, json.loads(result.stdout)["failure"]["kind"]) == (2, kind)
    assert hint in result.stderr


def explanation(tmp_path, content):
    (tmp_path / "old.mlir").write_bytes(content)
    case = load_case(tmp_path / "old.mlir", HIP)
    with pytest.raises(RejectedInput, match="invalid-input") as rejected:
        reject(diagnose(case, Limits()), case)
    return rejected.value.hint if "another compiler version" in rejected.value.hint else None


@pytest.mark.parametrize(
    ("new", "old", "evidence"),
    [
        (b"iree_tensor_ext.dispatch.tensor", b"flow.dispatch.tensor", "in newer releases"),
        (b"#hal.pipeline.layout<", b"#hal.pipeline.layout<push_constants = 0, ", "syntax"),
        (b"#hal.pipeline.binding", b"#hal.descriptor_set.binding", "another compiler version"),
    ],
)
def test_ir_in_an_older_spelling(tmp_path, new, old, evidence):
    source = (SAMPLES / "link.mlir").read_bytes()
    assert evidence in explanation(tmp_path, source.replace(new, old))


def test_bytecode_from_a_later_release(tmp_path):
    assert "written by MLIR99.0.0" in explanation(tmp_path, b"ML\xefR\x7fMLIR99.0.0\0\x01")


def test_plain_mistakes_are_not_blamed_on_the_version(tmp_path):
    source = (SAMPLES / "link.mlir").read_bytes()
    assert explanation(tmp_path, source[: source.index(b"#hal.pipeline.binding")]) is None
    assert explanation(tmp_path, IR.replace("return %a", "return %b").encode()) is None
    assert explanation(tmp_path, IR.replace("->", "=>").encode()) is None


def test_an_option_of_ours_among_the_compilers_flags_is_named():
    result = triage("check", DOMINANCE, "--", *HIP, "--timeout=5")
    assert result.returncode == 2 and "--timeout is an option of triage" in result.stderr
