"""Running one job a case: in this process, in several, or on a Dask cluster."""

import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from typing import Any, TypeVar

from ..core.errors import InputError
from ..core.threads import THREAD_SETTINGS, core_count

Job = TypeVar("Job")
Outcome = tuple[Job, Any]
"""A job and its result, which is None if the job killed its process."""

JOB_BYTES = 2.5 * 2**30
CONNECT_SECONDS, WATCH_SECONDS = 20, 0.05


def most_jobs() -> int:
    import psutil

    return max(min(core_count(), int(psutil.virtual_memory().available / JOB_BYTES)), 1)


def in_processes(
    work: Callable[[Job], Any], jobs: Sequence[Job], count: int
) -> Iterator[Outcome[Job]]:
    """Each process is a pool of its own, so that one that dies takes only its own job along."""
    # loky's workers do not import the caller's script, so that needs no `__main__` guard.
    import loky

    threads = dict.fromkeys(THREAD_SETTINGS, str(max(core_count() // count, 1)))
    settings = {"initializer": _follow, "initargs": (os.getpid(),), "env": threads}
    waiting, idle = list(jobs)[::-1], list[Any]()
    running: dict[Future[Any], tuple[Job, Any]] = {}
    try:
        while waiting or running:
            while waiting and len(running) < count:
                pool = idle.pop() if idle else loky.ProcessPoolExecutor(1, **settings)
                job = waiting.pop()
                running[pool.submit(work, job)] = job, pool
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                job, pool = running.pop(future)
                died = isinstance(future.exception(), BrokenProcessPool)
                idle += [] if died else [pool]
                yield job, None if died else future.result()
    finally:
        for pool in (*idle, *(each for _, each in running.values())):
            pool.shutdown(kill_workers=True)


def on_cluster(
    work: Callable[[Job], Any], jobs: Sequence[Job], address: str
) -> Iterator[Outcome[Job]]:
    import distributed

    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}. Check the address.") from error
    with client:
        submitted = {client.submit(work, job, pure=False): job for job in jobs}
        for future in distributed.as_completed(list(submitted)):
            died = isinstance(future.exception(), distributed.KilledWorker)
            yield submitted.pop(future), None if died else future.result()


def _follow(parent_id: int) -> None:
    """A killed run must not leave workers that go on writing."""
    import psutil

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            parent = psutil.Process(parent_id)
            while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
                time.sleep(WATCH_SECONDS)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
