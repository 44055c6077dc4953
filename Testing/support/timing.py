"""Clocks for the benchmarks."""

import json
import os
import statistics
import subprocess
import sys
import time
import tracemalloc

from .outside import CHECKOUT

PEERS_PYTHON = os.environ.get("PEERS_PYTHON", CHECKOUT / "build" / "peers" / "bin" / "python")
ENOUGH_SECONDS = 15


def seconds(job, repeats=5):
    """The median. A slow job is not repeated."""
    times = []
    while len(times) < repeats and sum(times) < ENOUGH_SECONDS:
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def peak_mb(job):
    """What the job itself allocates, arrays included."""
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 2**20


def process(*command):
    return lambda: subprocess.run(list(map(str, command)), capture_output=True, check=True)


def our_command(*arguments):
    return process(sys.executable, "-m", "AutoSegDoseLib", *arguments)


def measured_command(*arguments):
    """Seconds, and the peak megabytes of its largest process. Call it before importing torch."""
    command, start = (
        [sys.executable, "-m", "AutoSegDoseLib", *map(str, arguments)],
        time.perf_counter(),
    )
    started = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(started.pid, 0)
    assert status == 0, command
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def in_environment(name, *arguments):
    """The last line that `benchmarks/NAME_peer.py` prints, in the environment `build/NAME`."""
    script = CHECKOUT / "Testing" / "benchmarks" / f"{name}_peer.py"
    done = process(CHECKOUT / "build" / name / "bin" / "python", script, *arguments)()
    return done.stdout.decode().splitlines()[-1]


def peers(jobs):
    """Seconds and result of each job of `benchmarks/peers.py`."""
    command = [PEERS_PYTHON, CHECKOUT / "Testing" / "benchmarks" / "peers.py"]
    run = subprocess.run(
        command, input=json.dumps(jobs, default=str), stdout=subprocess.PIPE, text=True, check=True
    )
    return json.loads(run.stdout.splitlines()[-1])


def show(title, ours, **others):
    ratios = (f"{name} {value:.2f} s ({value / ours:.1f} times)" for name, value in others.items())
    print(f"{title}: {'; '.join([f'{ours:.3f} s', *ratios])}", flush=True)


def show_growth(title, small, large):
    times, peaks = (
        [seconds(job) for job in (small, large)],
        [peak_mb(job) for job in (small, large)],
    )
    print(
        f"{title}: {times[0]:.3f} to {times[1]:.3f} s ({times[1] / times[0]:.1f} times), "
        f"{peaks[0]:.0f} to {peaks[1]:.0f} MB ({peaks[1] / peaks[0]:.1f} times)",
        flush=True,
    )
