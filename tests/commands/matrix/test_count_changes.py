import json

import pytest
from support import HIP, SAMPLES, triage

FUSE_PADDING = "--iree-dispatch-creation-enable-fuse-padding-into-linalg-consumer-ops"
SAID = "tensor.pad (<b>.mlir:5) is no longer fused into linalg.conv_2d_nhwc_fhwc (<b>.mlir:11)"


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return str(tmp_path_factory.mktemp("cache"))


@pytest.fixture
def sweep(tmp_path, cache):
    """Sweeps a padded convolution, whose name is markup, against a baseline in which it fused."""
    (tmp_path / "<b>.mlir").write_text((SAMPLES / "matrix/padded_conv_3x3.mlir").read_text())

    def run(*options, flags=()):
        arguments = ("matrix", "<b>.mlir", *options, "--", *HIP, *flags)
        return triage(*arguments, cwd=tmp_path, env={"TRIAGE_CACHE_DIR": cache})

    (tmp_path / "before.json").write_text(sweep_json(run("--json", flags=[FUSE_PADDING])))
    return run


def sweep_json(done):
    assert done.returncode == 0, done.stderr
    return done.stdout


def regression(sweep):
    (found,) = json.loads(sweep("--baseline=before.json", "--json").stdout)["regressions"]
    assert found["reason"] == "more-dispatches"
    return found


def test_every_report_names_the_op_that_is_no_longer_fused(sweep, tmp_path):
    shown = sweep("--baseline=before.json", "--markdown=out.md", "--html=out.html")
    assert shown.returncode == 1 and SAID in shown.stdout
    assert f"`{SAID}`" in (tmp_path / "out.md").read_text()
    assert SAID.replace("<b>", "&lt;b&gt;") in (tmp_path / "out.html").read_text()
    found = regression(sweep)
    assert [op["op"] for each in found["added"] for op in each["source"]] == ["tensor.pad"]
    assert found["removed"] == []


def test_columns_are_compared_with_the_first(sweep, tmp_path):
    (tmp_path / "sets.yaml").write_text(f"sets:\n  fused: [{FUSE_PADDING}]\n  plain: []\n")
    (found,) = json.loads(sweep_json(sweep("--flag-sets=sets.yaml", "--json")))[
        "column_differences"
    ]
    assert found["against"] == {"flag_set": "fused", "dispatches": 1}
    assert found["explanation"] == [SAID]


def test_a_baseline_without_a_list_is_not_guessed_at(sweep, tmp_path):
    before = json.loads((tmp_path / "before.json").read_text())
    del before["cells"][0]["dispatch_list"], before["cells"][0]["input_digest"]
    (tmp_path / "before.json").write_text(json.dumps(before))
    found = regression(sweep)
    assert found["added"] == [] and found["explanation"][0].startswith("cannot tell")


def test_the_baselines_lines_are_not_used_for_an_edited_input(sweep, tmp_path):
    edited = tmp_path / "<b>.mlir"
    edited.write_text("\n" * 6 + edited.read_text())  # the pad is now on the convolution's line
    found = regression(sweep)
    assert "the input itself has changed" in found["explanation"][0]
    assert [(op["op"], op["line"]) for op in found["added"][0]["source"]] == [("tensor.pad", 11)]
