"""Records survive being cut short, and the folder stays within its bounds."""

import pytest

from triage.capture import records, store
from triage.capture.records import COMPILE, RUN, Record, RecordWriter, read_records
from triage.capture.user_code import is_framework_file, is_users_file


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "FOLDER", tmp_path)
    monkeypatch.setattr(store, "MAX_RECORDS", 4)
    return tmp_path


def add(kind, name, *, error=None, returns=True, size=0, **fields):
    record = store.new_record(kind, size)
    record.begin({"id": name, "test": store.current_test(), **fields}, [bytes(size)])
    if returns:
        record.add({"error": error})
    return record.path.stem


def kept(folder):
    return {record.fields["id"] for record in read_records(folder)}


def test_a_write_that_is_cut_short_never_mixes_two_calls(tmp_path):
    writer = RecordWriter(tmp_path / f"run-1{records.SUFFIX}")
    versions = []
    for call in (1, 2):
        writer.begin({"call": call}, [bytes([call]) * 9])
        writer.add({"result": call}, [bytes([call]) * 5])
        versions.append(writer.path.read_bytes())
    seen = set()
    for cut in range(len(versions[1]) + 1):
        writer.path.write_bytes(versions[1][:cut] + versions[0][cut:])
        record = Record(writer.path)
        if call := record.fields.get("call"):
            assert record.data(0) == bytes([call]) * 9
            assert record.fields.get("result", call) == call
        seen.add((call, record.has_returned))
    assert seen == {(1, True), (None, False), (2, False), (2, True)}


def test_calls_that_went_well_make_room_first(folder):
    add(RUN, "running", returns=False)
    add(RUN, "failed", error="it failed")
    for number in range(9):
        add(RUN, number)
    assert kept(folder) >= {"running", "failed", 8}
    assert len(kept(folder)) == 4
    assert store.read_notices(folder) == []


def test_the_compile_of_a_failed_run_is_kept(folder):
    add(RUN, "run", error="it failed", needs=[add(COMPILE, "needed")])
    for number in range(9):
        add(COMPILE, number)
    assert "needed" in kept(folder)


def test_losing_a_failed_call_is_said(folder):
    for number in range(6):
        add(RUN, number, error="it failed")
    assert len(kept(folder)) == 4
    assert "not kept" in store.read_notices(folder)[0]


def test_bytes_are_bounded_but_a_running_call_stays(folder, monkeypatch):
    monkeypatch.setitem(store.MAX_BYTES, RUN, 2500)
    add(RUN, "done", size=1000)
    add(RUN, "running", size=1000, returns=False)
    add(RUN, "large", size=3000)
    assert kept(folder) == {"running", "large"}


def test_a_passing_test_leaves_only_its_modules(folder):
    add(COMPILE, "module")
    add(COMPILE, "expected failure", error="it failed")
    add(RUN, "run")
    store.end_test(store.current_test(), has_failed=False)
    assert kept(folder) == {"module"}


@pytest.mark.parametrize(
    ("file", "is_users", "is_framework"),
    [
        ("/home/a/torch/model.py", True, False),
        ("<string>", True, False),
        ("/v/lib/python3.12/site-packages/transformers/models/bert.py", False, False),
        ("/v/lib/python3.12/site-packages/torch/nn/modules/linear.py", False, True),
        ("/src/jax/jax/_src/lax/lax.py", False, True),
        ("<eval_with_key>.3", False, True),
    ],
)
def test_whose_file_it_is(file, is_users, is_framework):
    assert (is_users_file(file), is_framework_file(file)) == (is_users, is_framework)
