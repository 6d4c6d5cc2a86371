"""Values and flag files are read as iree-run-module reads them."""

from pathlib import Path

import numpy as np
import pytest

from triage.errors import TriageError
from triage.frontends.run_command import read_run_command
from triage.frontends.run_values import read_values


@pytest.mark.parametrize(
    ("text", "shape", "numbers"),
    [
        ("0xf32", (0,), []),
        ("0xf3", (), [243]),
        ("2xi8=010,0x10", (2,), [8, 16]),
        ("2xf32=010,1e1", (2,), [10, 10]),
        ("4xi4=21,f0", (4,), [1, 2, 0, -1]),
        ("1xcf64=0000803f000000c0", (1,), [1 - 2j]),
        ("&2xf32", (2,), [0, 0]),
        ("2x2xf16=1.5", (2, 2), [1.5] * 4),
    ],
)
def test_values(text, shape, numbers):
    (tensor,) = read_values([text], Path())
    assert (tensor.shape, np.ravel(tensor).tolist()) == (shape, numbers)


@pytest.mark.parametrize("text", ["2xi4=1,2", "2xi8=09,1", "2xcf64=1,2"])
def test_what_the_runtime_would_read_otherwise_is_refused(text):
    with pytest.raises(TriageError):
        read_values([text], Path())


def test_a_flag_file_may_have_quotes_and_comments(tmp_path):
    (file := tmp_path / "run.flags").write_bytes(
        b'# a\r\n// b\r\n\r\n--function = "main"\r\n--expected_rtol=0\r\n'
    )
    command = read_run_command(f"@{file}")
    assert (command.values("function"), command.thresholds()) == (["main"], {"expected_rtol": "0"})


def test_a_value_that_goes_on_in_the_next_line_is_refused(tmp_path):
    (file := tmp_path / "run.flags").write_text("--input=2xf32=\n[1 2]\n")
    with pytest.raises(TriageError, match=r"run\.flags:2"):
        read_run_command(f"@{file}")


def test_every_device_is_kept():
    command = read_run_command("iree-run-module --device=local-sync --device=local-task")
    assert command.runtime_flags() == ("--device=local-task",)


def test_the_parameters_of_a_pasted_command_are_data_and_no_other_flag(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "w.irpa").touch()
    command = read_run_command("iree-run-module --module=m.vmfb --parameters=model=w.irpa")
    assert command.parameters() == [f"model={tmp_path / 'w.irpa'}"]
    assert command.runtime_flags() == ()
