import time

import psutil
import pytest
from support import SAMPLES

from triage.compiler.case import Case


@pytest.fixture
def sample(toolchain):
    """The case of a sample, with the flags of its `// RUN:` line."""

    def load(name, toolchain=toolchain):
        path = SAMPLES / name
        return Case(path, tuple(path.read_text().partition("\n")[0].split()[4:]), toolchain, name)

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
