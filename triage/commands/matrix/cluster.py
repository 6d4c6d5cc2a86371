"""Compiles the cells of a sweep on the workers of a Dask scheduler."""

import logging
import time
import uuid
import warnings
from collections.abc import Iterator
from concurrent.futures import CancelledError, Executor, Future
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from triage.commands.matrix import worker
from triage.commands.matrix.measure import Measurement
from triage.commands.matrix.plan import Cell, Plan
from triage.commands.matrix.sweep import Runner
from triage.errors import TriageError
from triage.system.events import note
from triage.system.install_hints import install_hint
from triage.system.process import Limits

CONNECT_SECONDS = 10
WAIT_FOR_WORKERS_SECONDS = 60
# A larger file is sent once and shared by its cells; a smaller one travels with each.
SHARED_FROM_BYTES = 1 << 20
# Cells go row by row, so only the latest few files are needed again, and workers can free the rest.
_MAX_SHARED_FILES = 16
# Cells that wait at the scheduler hide the round trips, and leave work for workers that join later.
_MIN_BACKLOG_CELLS = 32
_RESUME_HINT = "then run the command again: finished cells are kept"


@contextmanager
def cluster_runner(address: str, plan: Plan, jobs: int | None) -> Iterator[Runner]:
    """Connect to the scheduler at `address`. With no `jobs`, every worker thread compiles."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        cluster = _Cluster(_connect(address), address, plan)
        try:
            threads = cluster.admit_workers()
            backlog = 0 if jobs else max(threads, _MIN_BACKLOG_CELLS)
            yield Runner(cluster.submit, jobs or threads, backlog, cluster.check)
        finally:
            cluster.close()


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise TriageError(
            f"--scheduler needs Dask distributed, which is not installed ({error})",
            f"{install_hint('cluster')}; each worker needs `pip install '.[cluster]'` in a clone",
        ) from error

    class ClosedByHand(Client):  # type: ignore[misc]
        def __del__(self) -> None:
            """Do nothing. If connecting failed, Dask's own waits 20 s and prints a traceback."""

    # Dask logs a traceback for each fault, which this module reports in one line.
    for name in list(logging.root.manager.loggerDict):
        if name.partition(".")[0] == "distributed":
            logging.getLogger(name).disabled = True
    try:
        return ClosedByHand(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise TriageError(
            f"cannot reach a Dask scheduler at {address}: {error}",
            "start one with `dask scheduler`, and give the tcp://HOST:PORT that it prints",
        ) from error


class _Cluster:
    """A connection to a scheduler, which turns Dask's faults into short errors."""

    def __init__(self, client: Any, address: str, plan: Plan) -> None:
        self._client, self._address = client, address
        self._executor: Executor = client.get_executor(pure=False)
        # By the name of the compiler, which a sweep of only one does not have.
        self._required: dict[str | None, worker.WorkerRequirements] = {
            name: worker.WorkerRequirements.of(build, by_path=True)
            for name, build in plan.compilers.items()
        } or {None: worker.WorkerRequirements.of(plan.toolchain, by_path=False)}
        self._sweep = uuid.uuid4().hex
        self._shared = lru_cache(_MAX_SHARED_FILES)(self._share)
        self._empty_since: float | None = None

    def admit_workers(self) -> int:
        """Wait for a worker, refuse any that is unfit, and count their threads."""
        while not (workers := self._workers()):
            time.sleep(0.5)
        answers = []
        for required in self._required.values():
            answers += self._client.run(worker.objection, required, on_error="return").items()
        reasons = {}
        for address, answer in answers:
            if not answer or isinstance(answer, OSError):  # the worker is fit, or has just left
                continue
            name = workers.get(address, {}).get("name", address)
            is_objection = isinstance(answer, str)
            reasons[name] = answer if is_objection else f"it cannot run triage ({answer})"
        if reasons:
            raise _refusal(reasons)
        threads = sum(int(details["nthreads"]) for details in workers.values())
        note(f"{self._address}: workers {len(workers)}, threads {threads}", "cluster")
        return threads

    def submit(self, cell: Cell, limits: Limits) -> "Future[Measurement]":
        """Send a cell and its files to the cluster."""
        packed, sources = worker.pack(cell)
        files = {}
        for name, source in sources.items():
            is_large = source.path and source.size >= SHARED_FROM_BYTES
            files[name] = self._shared(source.path) if is_large else b"".join(source.chunks())
        self._require_connection()
        remote = self._executor.submit(
            worker.compile_cell, self._sweep, self._required[cell.compiler], packed, files, limits
        )
        answer: Future[Measurement] = Future()

        def pass_on(remote: "Future[Measurement]") -> None:
            try:
                answer.set_result(remote.result())
            except Exception as error:
                answer.set_exception(self._explained(error, cell))

        remote.add_done_callback(pass_on)
        return answer

    def check(self) -> None:
        """Raise if the scheduler is lost, or has had no worker for too long."""
        self._workers()

    def close(self) -> None:
        """Kill this sweep's compiles on the workers, and disconnect."""
        # Whatever went wrong with the cluster has been reported; this must not hide it.
        with suppress(Exception):
            if self._client.status == "running":
                self._client.sync(
                    self._client.run,
                    worker.cancel,
                    self._sweep,
                    on_error="ignore",
                    callback_timeout=1,
                )
        with suppress(Exception):
            self._client.close(timeout=1)

    def _share(self, path: Path) -> Any:
        """Upload a file once, and return a Dask future that tasks can take in its place."""
        return self._client.submit(worker.hold, path.read_bytes(), pure=False)

    def _workers(self) -> dict[str, dict[str, Any]]:
        """Return the details of each worker by its address. Raise if there has long been none."""
        self._require_connection()
        try:
            info = self._client.scheduler_info(n_workers=-1) or {}
        except OSError as error:
            raise self._lost() from error
        workers: dict[str, dict[str, Any]] = info.get("workers", {})
        if workers:
            self._empty_since = None
        elif self._empty_since is None:
            self._empty_since = time.monotonic()
            note(f"{self._address}: waiting for a worker", "cluster")
        elif time.monotonic() - self._empty_since > WAIT_FOR_WORKERS_SECONDS:
            raise TriageError(
                f"{self._address} has had no worker for {WAIT_FOR_WORKERS_SECONDS} s",
                f"start one with `dask worker {self._address}`, {_RESUME_HINT}",
            )
        return workers

    def _require_connection(self) -> None:
        if self._client.status != "running":
            raise self._lost()

    def _lost(self) -> TriageError:
        return TriageError(f"lost the scheduler at {self._address}", f"restart it, {_RESUME_HINT}")

    def _explained(self, error: BaseException, cell: Cell) -> TriageError:
        if isinstance(error, worker.WorkerRefused):
            return _refusal({error.args[0]: error.args[1]})
        if isinstance(error, CancelledError):
            return self._lost()
        return TriageError(
            f"the cluster could not compile {cell.input}: {error}",
            f"see the logs of the scheduler and its workers, {_RESUME_HINT}",
        )


def _refusal(reasons: dict[str, str]) -> TriageError:
    names_by_reason: dict[str, list[str]] = {}
    for name, reason in reasons.items():
        names_by_reason.setdefault(reason, []).append(str(name))
    return TriageError(
        "; ".join(f"refused worker {', '.join(n)}: {why}" for why, n in names_by_reason.items()),
        "stop it, or start it with this triage and this iree-compile first on its PATH; "
        + _RESUME_HINT,
    )
