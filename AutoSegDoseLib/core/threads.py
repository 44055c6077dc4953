"""Work on several cores. numpy and the decoders let other threads run while they compute."""

import os
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

THREAD_SETTINGS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
Given = TypeVar("Given")
Made = TypeVar("Made")


def core_count() -> int:
    """The cores that this process may use."""
    cores = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    asked = os.environ.get(THREAD_SETTINGS[0], "")
    return min(max(int(asked), 1), cores) if asked.isdecimal() else cores


def in_threads(
    work: Callable[[Given], Made], parts: Iterable[Given], most: int
) -> Generator[Made, None, None]:
    """The results in order. If the caller stops, parts that have not started are dropped."""
    pool = ThreadPoolExecutor(min(core_count(), most))
    try:
        yield from pool.map(work, parts)
    finally:
        pool.shutdown(cancel_futures=True)
