import os
import sys
import time
from pathlib import Path

import hypothesis
import psutil
import pytest
from support import SAMPLES

from triage.compiler.case import Case, Source
from triage.compiler.flags import Flags
from triage.compiler.launch import Trust
from triage.compiler.toolchain import find_toolchain

# The samples fail on the pinned release, whatever other compiler is on PATH.
os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"

# Else each of the hundreds of commands that the tests start would compile the source anew.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

# A fault inside a reducer is then raised, not counted.
os.environ["TRIAGE_DEBUG"] = "1"

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session")
def toolchain():
    """The real compiler."""
    return find_toolchain()


@pytest.fixture(autouse=True)
def private_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("TRIAGE_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture
def unconfined(monkeypatch):
    """For a fake compiler that keeps count of its runs in a file."""
    monkeypatch.setenv("TRIAGE_UNCONFINED", "1")


@pytest.fixture
def sample(toolchain):
    """The case of a sample, with the flags of its `// RUN:` line."""

    def load(name, toolchain=toolchain):
        path = SAMPLES / name
        return Case(
            Source(path),
            Flags(tuple(path.read_text().partition("\n")[0].split()[4:])),
            toolchain,
            name,
            trust=Trust.USER,
        )

    return load


@pytest.fixture
def eventually():
    """Waits for a condition, and returns its value. The wait is long only when a test fails."""

    def wait(condition):
        give_up = time.monotonic() + 30
        while not (value := condition()):
            assert time.monotonic() < give_up, "it never came about"
            time.sleep(0.02)
        return value

    return wait


@pytest.fixture
def has_ended():
    def ended(pid):
        try:
            return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return ended
