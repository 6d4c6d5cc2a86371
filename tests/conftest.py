import os
import sys
from pathlib import Path

import hypothesis
import pytest

from triage.compiler.toolchain import find_toolchain

# The samples fail on the pinned release, whatever other compiler is on PATH.
os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session")
def toolchain():
    """The real compiler."""
    return find_toolchain()


@pytest.fixture(autouse=True)
def private_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("TRIAGE_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
