"""Running one job a case: in this process, in several, or on a Dask cluster."""

import multiprocessing
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from typing import Any, TypeVar

from ..core.errors import InputError
from ..core.threads import THREAD_SETTINGS, core_count

Job = TypeVar("Job")
Outcome = tuple[Job, Any]
"""A job and its result, which is None if the job killed its process."""

JOB_BYTES = 2.5 * 2**30
CONNECT_SECONDS = 20


def most_jobs() -> int:
    import psutil

    return max(min(core_count(), int(psutil.virtual_memory().available / JOB_BYTES)), 1)


def in_processes(
    work: Callable[[Job], Any], jobs: Sequence[Job], count: int
) -> Iterator[Outcome[Job]]:
    """Each process is a pool of its own, so that one that dies takes only its own job along."""
    context, waiting = multiprocessing.get_context("spawn"), list(jobs)[::-1]
    idle: list[ProcessPoolExecutor] = []
    running: dict[Future[Any], tuple[Job, ProcessPoolExecutor]] = {}
    try:
        while waiting or running:
            while waiting and len(running) < count:
                pool = idle.pop() if idle else ProcessPoolExecutor(1, context, _follow_parent)
                job = waiting.pop()
                with _threads(max(core_count() // count, 1)):
                    running[pool.submit(work, job)] = job, pool
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                job, pool = running.pop(future)
                died = isinstance(future.exception(), BrokenProcessPool)
                idle += [] if died else [pool]
                yield job, None if died else future.result()
    finally:
        for pool in (*idle, *(each for _, each in running.values())):
            pool.shutdown(wait=False, cancel_futures=True)


def on_cluster(
    work: Callable[[Job], Any], jobs: Sequence[Job], address: str
) -> Iterator[Outcome[Job]]:
    try:
        from dask import distributed
    except ImportError as error:
        raise InputError('--scheduler needs Dask: pip install "dask[distributed]"') from error
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}. Check the address.") from error
    with client:
        submitted = {client.submit(work, job, pure=False): job for job in jobs}
        for future in distributed.as_completed(list(submitted)):
            died = isinstance(future.exception(), distributed.KilledWorker)
            yield submitted.pop(future), None if died else future.result()


@contextmanager
def _threads(count: int) -> Iterator[None]:
    """The numeric libraries read these when a new process imports them."""
    before = {name: os.environ.pop(name) for name in THREAD_SETTINGS if name in os.environ}
    os.environ.update(dict.fromkeys(THREAD_SETTINGS, str(count)))
    try:
        yield
    finally:
        for name in THREAD_SETTINGS:
            del os.environ[name]
        os.environ.update(before)


def _follow_parent() -> None:
    """A killed run must not leave workers that go on writing."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
