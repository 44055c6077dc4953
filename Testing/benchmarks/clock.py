"""Time and peak memory of a job, and the processes that jobs run in."""

import json
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import loky
import psutil
from support.outside import CHECKOUT

REPEATS, ENOUGH_SECONDS, SLOW_SECONDS = 5, 10, 22
OUT = "{out}"
"""In a command, this stands for a new folder, so that no run resumes another."""


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_mb: float
    note: str = ""

    def __str__(self):
        return f"{self.seconds:.3g} s, {self.peak_mb:.0f} MB{self.note}"


class OwnSeconds(float):
    """A job may return these, to leave out the start of the program that did the work."""


def measured(job, own_memory=False):
    """The first run gives the memory. The time is the median of the next, unless it was slow."""
    with _peak_memory(own_memory) as peak:
        first = seconds(job, repeats=1)
    return Timing(first if first > SLOW_SECONDS else seconds(job), peak[0] / 2**20)


def seconds(job, repeats=REPEATS):
    times, began = [], time.perf_counter()
    while len(times) < repeats and time.perf_counter() - began < ENOUGH_SECONDS:
        start = time.perf_counter()
        result = job()
        times.append(result if isinstance(result, OwnSeconds) else time.perf_counter() - start)
    return statistics.median(times)


@contextmanager
def _peak_memory(own):
    """Resident, summed over the processes that the job starts, and with `own` over this one."""
    me, peak, done = psutil.Process(), [0], threading.Event()
    earlier, start = set(me.children(recursive=True)), time.perf_counter()

    def watch():
        while not done.wait(max(0.002, (time.perf_counter() - start) / 100)):
            with suppress(psutil.Error):
                counted = [*set(me.children(recursive=True)) - earlier, *[me] * own]
                peak[0] = max(peak[0], sum(each.memory_info().rss for each in counted))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield peak
    finally:
        done.set()
        watcher.join()
        peak[0] = max(peak[0], own * me.memory_info().rss)


def in_fresh_process(work):
    with loky.ProcessPoolExecutor(1) as pool:
        return pool.submit(work).result()


def into_new_folder(work):
    def job():
        with tempfile.TemporaryDirectory() as folder:
            return work(Path(folder) / "out")

    return job


def process_job(*command):
    def run(out):
        arguments = [str(each).replace(OUT, str(out)) for each in command]
        done = subprocess.run(arguments, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr[-2000:]
        return done.stdout

    return into_new_folder(run)


def command_job(arguments):
    return process_job(sys.executable, "-m", "AutoSegDoseLib", *arguments)


def ask_peer(name, *arguments):
    """What `peers/NAME.py` prints last, as JSON, in its own environment `build/NAME`."""
    python = CHECKOUT / "build" / name / "bin" / "python"
    script = Path(__file__).with_name("peers") / f"{name}.py"
    return json.loads(process_job(python, script, *arguments)().splitlines()[-1])


def peer_job(name, *arguments):
    return lambda: OwnSeconds(ask_peer(name, *arguments)["seconds"])
