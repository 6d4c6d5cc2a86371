import io
import json
import zipfile

import pytest

from triage.bundle.reading import read_bundle, read_report
from triage.errors import TriageError

FILES = {
    "report.json": json.dumps({"flags": ["--x"], "a later field": 1}),
    "repro.mlir": "module {}",
}


def zipped(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def below(folder):
    return {f"{folder}/{name}": content for name, content in FILES.items()}


@pytest.mark.parametrize(
    "files",
    [
        FILES,
        {**below("b"), "notes.txt": "hello"},
        {**below("artifacts/job/b"), "artifacts/job/b.zip": zipped(below("b"))},
        {**below("b"), "coverage/report.json": "[]"},
        {"b.zip": zipped(below("b")), "build.log": "text"},
    ],
    ids=["flat", "with-a-note", "with-its-zip", "with-another-report", "zipped-twice"],
)
def test_the_bundle_is_found_wherever_it_is_in_a_zip(tmp_path, files):
    (tmp_path / "sent.zip").write_bytes(zipped(files))
    bundle = read_bundle(tmp_path / "sent.zip")
    assert bundle.report.flags == ("--x",)
    assert (bundle.folder / "repro.mlir").read_text() == "module {}"


def test_two_bundles_in_a_zip_are_named(tmp_path):
    (tmp_path / "sent.zip").write_bytes(zipped({**below("one"), **below("two")}))
    with pytest.raises(TriageError, match="2 bundles: one, two"):
        read_bundle(tmp_path / "sent.zip")


def test_a_report_is_read_without_the_rest(tmp_path):
    (tmp_path / "sent.zip").write_bytes(zipped({**below("b"), "../outside": ""}))
    assert read_report(tmp_path / "sent.zip").flags == ("--x",)
    assert read_report(tmp_path) is None


def test_a_report_may_be_saved_by_an_editor_and_name_any_file(tmp_path):
    text = json.dumps({"origin": "caf\udce9"}, indent=2).replace("\n", "\r\n")
    (tmp_path / "report.json").write_bytes(text.encode("utf-8-sig"))
    assert read_report(tmp_path).origin == "caf\udce9"
