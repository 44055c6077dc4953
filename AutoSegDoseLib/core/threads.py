"""Work on several cores. numpy and the decoders let other threads run while they compute."""

import os
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Given = TypeVar("Given")
Made = TypeVar("Made")


def in_threads(
    work: Callable[[Given], Made], parts: Iterable[Given], most: int
) -> Generator[Made, None, None]:
    """The results in order. If the caller stops, parts that have not started are dropped."""
    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, most))
    try:
        yield from pool.map(work, parts)
    finally:
        pool.shutdown(cancel_futures=True)
