import os
import shutil

import pytest
from released.pinned import DATA


@pytest.fixture
def data():
    """The folder of the release under test. A module overrides this for a later one."""
    return DATA


@pytest.fixture
def stored(data, tmp_path, monkeypatch, private_cache):
    """The working folder: a copy of the data, whose caches are the only ones in reach."""
    folder = shutil.copytree(data, tmp_path / "data")
    monkeypatch.chdir(folder)
    monkeypatch.setenv("TRIAGE_CACHE_DIR", str(folder / "cache"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(folder / "config"))
    monkeypatch.setenv("TRIAGE_INSTALLER", "pip")
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.delenv("PIP_FIND_LINKS", raising=False)
    return folder
