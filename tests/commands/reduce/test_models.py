"""ONNX models, from the file to the bundles, with the real importer and compiler."""

import json

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from support import SAMPLES, triage

BLOCKED = (SAMPLES / "two-blockers.onnxtxt").read_text()
OLD = """<ir_version: 7, opset_import: ["" : 11]>
g (float[2,4] x) => (float[2,4] y) { ["/norm/Softmax"] y = Softmax<axis = 1>(x) }"""
DOUBLE = """<ir_version: 9, opset_import: ["" : 18]>
g (float[3] x) => (float[3] y) { ["/twice"] y = Add(x, x) }"""


def save(text, path, **options):
    path.parent.mkdir(exist_ok=True)
    onnx.save_model(onnx.parser.parse_model(text), path, **options)
    return path


def test_every_blocker_is_found_under_its_own_node(reduce, tmp_path):
    report = reduce(save(BLOCKED, tmp_path / "model.onnx"), "--all", "--target=cpu").report
    found = {each["source"][0]["name"]: each for each in report["reductions"]}
    assert list(found) == ["/thumbnail/Resize", "/pool/ScatterElements"]
    assert report["coverage"] == {"nodes": 7, "compile": 5, "blocked": 2}
    cures = [("antialias = 1", "antialias = 0"), ('"min"', '"add"')]
    for (name, each), cure in zip(found.items(), cures, strict=True):
        op, bundle = name.rpartition("/")[2], tmp_path / each["bundle"]
        assert each["confirmed"] and each["ops"]["after"] <= 8
        assert each["failure"]["signature"].endswith(f"(onnx.{op})")
        assert "torch-mlir" in (bundle / "README.md").read_text()

        model = onnx.parser.parse_model((bundle / "repro.onnxtxt").read_text())
        onnx.checker.check_model(model, full_check=True)
        assert [n.op_type for n in model.graph.node if n.op_type != "Constant"] == [op]

        (tmp_path / "cured.mlir").write_text((bundle / "repro.mlir").read_text().replace(*cure))
        assert triage("check", tmp_path / "cured.mlir").returncode == 0


def test_external_weights_are_neither_needed_nor_shipped(reduce, tmp_path):
    model = onnx.parser.parse_model(BLOCKED)
    gain = np.random.default_rng(0).normal(size=(1, 3, 16, 16)).astype(np.float32)
    model.graph.initializer[1].CopyFrom(numpy_helper.from_array(gain, "gain"))
    onnx.save_model(model, tmp_path / "model.onnx", save_as_external_data=True, location="weights")
    result = reduce("model.onnx", "--target=cpu")
    assert result.report["source"][0]["name"] == "/thumbnail/Resize"
    secret = gain.tobytes()[:16].hex()
    assert not any(secret in file.read_text().lower() for file in result.bundle.iterdir())


def test_a_crash_of_the_importer_is_reduced_on_the_graph(reduce, tmp_path):
    labels = '["/labels"] labels = Constant<value = string[2] {"cat", "dog"}>() n = Size(labels)'
    result = reduce(save(DOUBLE.replace("Add(x, x)", f"Add(x, x) {labels}"), tmp_path / "m.onnx"))
    assert result.report["ops"] == {"before": 3, "after": 1}
    assert result.report["source"][0]["name"] == "/labels"
    onnx.checker.check_model(onnx.parser.parse_model(result.read("repro.onnxtxt")), full_check=True)
    assert "iree-import-onnx repro.onnxtxt" in result.read("README.md")
    assert triage("replay", f"{result.bundle}.zip").returncode == 0


def test_an_old_opset_is_raised_and_that_is_said(tmp_path):
    model = save(OLD, tmp_path / "old.onnx")
    raised = triage("check", model, "--target=cpu")
    assert raised.returncode == 0 and "raised from opset 11 to 17" in raised.stderr
    kept = triage("check", model, "--target=cpu", "--no-raise-opset")
    assert kept.returncode == 1 and "--opset-version 17" in kept.stdout
    assert "/norm/Softmax" in kept.stdout


@pytest.mark.parametrize("content", [b"", b"\x08\x09\x3a\xff\xff", b"<html>Not found</html>"])
def test_a_damaged_model_gets_a_short_error(tmp_path, content):
    (tmp_path / "model.onnx").write_bytes(content)
    done = triage("check", tmp_path / "model.onnx", "--target=cpu")
    assert done.returncode == 2 and "model.onnx" in done.stderr.partition("error:")[2]
    assert "Traceback" not in done.stderr


def test_matrix_ranks_blockers_by_the_models_that_they_stop(tmp_path):
    save(BLOCKED, tmp_path / "both.onnx")
    save(BLOCKED.replace("antialias = 1", "antialias = 0"), tmp_path / "one.onnx")
    save(DOUBLE, tmp_path / "fine.onnx")
    blockers = json.loads(triage("matrix", tmp_path, "--target=cpu", "--json").stdout)["blockers"]
    ranked = [(each["signature"].split()[-1], len(each["paths"])) for each in blockers]
    assert ranked == [("(onnx.ScatterElements)", 2), ("(onnx.Resize)", 1)]


@pytest.mark.parametrize(
    ("name", "factor", "verdict"),
    [("model.onnx", 2, "agrees"), ("model.onnx", 3, "differs"), ("MODEL.ONNX", 3, "differs")],
)
def test_a_test_folder_brings_its_inputs_and_outputs(tmp_path, name, factor, verdict):
    model, data = save(DOUBLE, tmp_path / name), tmp_path / "test_data_set_0"
    data.mkdir()
    x = np.array([1, 2, 3], np.float32)
    onnx.save_tensor(numpy_helper.from_array(x), data / "input_0.pb")
    onnx.save_tensor(numpy_helper.from_array(x * factor), data / "output_0.pb")
    done = triage("check", model, "--run", "--target=cpu", "--json")
    assert json.loads(done.stdout)["run"]["verdict"] == verdict
