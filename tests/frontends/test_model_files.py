"""Which files may be read for an ONNX model, and the forms of text that it may come in."""

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from triage.compiler.onnx.model import data_files
from triage.errors import TriageError
from triage.frontends import load_case
from triage.frontends.run_values import with_model_test_data
from triage.symptoms.running.settings import RunSettings

TEXT = '<ir_version: 9, opset_import: ["" : 21]>\ng (float[4] x) => (float[4] y) {\n  y = Add(x, w)\n}\n'
WEIGHT = numpy_helper.from_array(np.array([11, 22, 33, 44], "f4"), "w")


@pytest.fixture
def model(tmp_path):
    content, path = onnx.parser.parse_model(TEXT), tmp_path / "model/m.onnx"
    content.graph.initializer.append(WEIGHT)
    (path.parent / "data").mkdir(parents=True)
    onnx.save(content, path, save_as_external_data=True, location="data/w.bin", size_threshold=0)
    return path


def link_out(path, target):
    path.rename(target)
    path.symlink_to(target)


@pytest.mark.parametrize("linked", ["data", "data/w.bin"])
def test_data_behind_a_link_out_of_the_folder_is_refused(model, tmp_path, linked):
    link_out(model.parent / linked, tmp_path / "outside")
    with pytest.raises(TriageError, match="could lead outside"):
        load_case(model, target="vmvx")
    assert not data_files(model)  # nor is it sent to a cluster


def test_a_download_cache_may_link_both_model_and_data(model, tmp_path):
    (tmp_path / "blobs").mkdir()
    link_out(model, tmp_path / "blobs/1")
    link_out(model.parent / "data/w.bin", tmp_path / "blobs/2")
    assert load_case(model, target="vmvx").tool == "iree-compile"


def test_test_data_behind_a_link_is_refused(model, tmp_path):
    (folder := model.parent / "test_data_set_0").mkdir()
    onnx.save_tensor(WEIGHT, folder / "input_0.pb")
    assert with_model_test_data(RunSettings(), model).data.data_sets
    link_out(folder / "input_0.pb", tmp_path / "outside.pb")
    with pytest.raises(TriageError, match="could lead outside"):
        with_model_test_data(RunSettings(), model)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-8-sig"])
def test_text_is_read_as_editors_and_web_pages_leave_it(model, encoding):
    text = TEXT.replace("y) {", 'y) <float[4] w = ["location": "data/w.bin"]> {')
    path = model.with_suffix(".onnxtxt")
    path.write_text(text.replace("  y", "\xa0\u200b y"), encoding, newline="\r\n")
    assert "onnx.Add" in load_case(path, target="vmvx").ir.text()
