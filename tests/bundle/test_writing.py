from support import SAMPLES

import triage
from triage.bundle import writing
from triage.bundle.privacy_filter import PrivacyFilter


def test_a_bundle_s_files_and_texts_share_one_privacy_filter(tmp_path, monkeypatch):
    built = []

    def counting(result):
        built.append(result)
        return PrivacyFilter(result)

    monkeypatch.setattr(writing, "PrivacyFilter", counting)
    triage.reduce(SAMPLES / "segfault.mlir", output=tmp_path / "out")
    assert len(built) == 2  # for the early bundle, and for the finished one
    # The texts were written again after the confirmation, though the filter is older than that.
    assert "Not confirmed" not in (tmp_path / "out" / "README.md").read_text()
