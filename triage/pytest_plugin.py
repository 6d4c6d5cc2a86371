"""`pytest --triage`, which runs the whole session under `triage watch`.

A crash of IREE kills the process that it happens in, so that process cannot be the one to report.
The first pytest therefore only starts `triage watch`, which starts pytest again. In that second
one, and in its xdist workers, this plugin says which tests failed, so that only their calls are
examined.

pytest imports this module for every user who has installed triage. So it imports nothing until
`--triage` is given, and adds no work to any test.
"""

from __future__ import annotations  # an older pytest lacks some of these types

import contextlib
import os
import sys
from collections.abc import Generator
from typing import Any

import pytest

# `triage.capture.FOLDER_VARIABLE`, which is set once the session is being watched.
_WATCHED = "TRIAGE_CAPTURE"


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("triage")
    group.addoption(
        "--triage", action="store_true", help="Write a bundle for each failure of IREE in a test."
    )
    group.addoption(
        "--triage-output", metavar="DIR", help="The folder for those bundles [triage-repros]."
    )


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None, Any, None]:
    """On the command line, hand over before any `conftest.py` runs, so that none runs twice."""
    is_command_line = list(early_config.invocation_params.args) == sys.argv[1:]
    options = early_config.known_args_namespace
    if is_command_line and _must_start_watching(options):
        from triage.cli.signals import interrupt_on_signals

        with interrupt_on_signals():
            raise SystemExit(_watch([sys.executable, *sys.orig_argv[1:]], options.triage_output))
    yield


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> int | None:
    """Hand over a session that `pytest.main` began, whose caller expects it to return."""
    if not _must_start_watching(config.option) or hasattr(config, "workerinput"):
        return None
    if capturing := config.pluginmanager.get_plugin("capturemanager"):
        capturing.stop_global_capturing()
    argv = [sys.executable, "-m", "pytest", *map(str, config.invocation_params.args)]
    return _watch(argv, config.option.triage_output)


def pytest_configure(config: pytest.Config) -> None:
    if config.option.triage_output and not config.option.triage:
        raise pytest.UsageError("--triage-output goes only with --triage")
    if config.option.triage and os.environ.get(_WATCHED):
        config.pluginmanager.register(_TestOutcomes())


def _must_start_watching(options: Any) -> bool:
    return getattr(options, "triage", False) and not os.environ.get(_WATCHED)


def _watch(argv: list[str], folder: str | None) -> int:
    from triage.cli.main import cli

    output = [f"--output={folder}"] if folder else []
    sys.stdout.flush()
    try:
        with contextlib.redirect_stderr(sys.stdout):  # the bundles belong in pytest's own report
            cli.main(["watch", *output, "--", *argv], prog_name="triage")
    except SystemExit as ending:
        return int(ending.code or 0)


class _TestOutcomes:
    """Tells the capture how each test ended, in the process that ran it."""

    def __init__(self) -> None:
        from triage.capture import store

        self._store = store
        self._failed: set[str] = set()

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, Any, None]:
        report = (yield).get_result()
        if report.failed:
            self._failed.add(item.nodeid)
        if report.when == "teardown":
            with contextlib.suppress(OSError):  # a full disk must not stop the suite
                self._store.end_test(item.nodeid, has_failed=item.nodeid in self._failed)
