"""Whole commands on a quiet machine, and beside two processes that never wait."""

import subprocess
import sys
from contextlib import contextmanager

from support.cohorts import write_cohort
from support.outside import real_case

from .clock import OUT, command_job, seconds


def report(scratch):
    print("| Command | Quiet | Beside two busy processes | Times as long |\n|---|---|---|---|")
    for title, command in commands(scratch).items():
        job = command_job([*command, "-o", OUT])
        quiet = seconds(job)
        with two_busy_processes():
            busy = seconds(job)
        print(f"| {title} | {quiet:.1f} s | {busy:.1f} s | {busy / quiet:.1f} |", flush=True)


def commands(scratch):
    ct, drawn = (real_case("pelvis-002") / each for each in ("ct", "rtstruct.dcm"))
    cohort, on_cpu = write_cohort(scratch / "busy", 34), ["--device", "cpu"]
    return {
        "`contour`, `pelvis-002`": ["contour", ct, *on_cpu],
        "`plan`, `pelvis-002`": ["plan", "--ct", ct, "--structures", drawn, *on_cpu],
        "`study`, 34 generated cases": ["study", cohort, "--test", "*_DL", "--jobs", 2],
    }


@contextmanager
def two_busy_processes():
    processes = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(2)]
    try:
        yield
    finally:
        for each in processes:
            each.kill()
            each.wait()
