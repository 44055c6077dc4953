"""`python -m benchmarks [FEATURE...]` prints one Markdown table for each feature."""

import argparse
import tempfile
from functools import partial
from pathlib import Path

from . import agreement, busy, gamma_on_one_core, growth, learning, tasks
from .clock import command_job, in_fresh_process, measured

FEATURES = {
    each.__name__: each
    for each in (
        tasks.start,
        tasks.files,
        tasks.seg,
        tasks.contour,
        tasks.imported,
        tasks.geometry,
        tasks.compare,
        tasks.dvh,
        tasks.gamma,
        tasks.plan,
        tasks.study,
        tasks.train,
    )
}
REPORTS = {
    "busy": busy.report,
    "growth": growth.report,
    "agreement": agreement.report,
    "gamma-cpu": gamma_on_one_core.report,
    "gamma-growth": gamma_on_one_core.report_growth,
    "learning": learning.report,
}
ONLY_IF_NAMED = {"learning"}
"""It takes an hour by itself."""


def time_panel(scene):
    from . import panels

    return panels.timed(*scene)


def row(task):
    library = task.library and in_fresh_process(lambda: measured(task.library(), own_memory=True))
    command = task.command and measured(command_job(task.command))
    panel = task.panel and in_fresh_process(partial(time_panel, task.panel))
    peers, ratios = [], []
    for name, prepare in task.peers.items():
        own = name in tasks.PEERS_IN_THIS_ENVIRONMENT
        peer = in_fresh_process(lambda prepare=prepare, own=own: measured(prepare(), own))
        peers.append(f"{name} {peer}")
        ratio = f"{peer.seconds / library.seconds:.1f}"
        if command and name in tasks.PEERS_BESIDE_THE_COMMAND:
            ratio += f" ({peer.seconds / command.seconds:.1f})"
        ratios.append(ratio)
    cells = (
        task.title,
        library or "",
        command or "",
        panel or "",
        "; ".join(peers),
        "; ".join(ratios),
    )
    return f"| {' | '.join(map(str, cells))} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("features", nargs="*", help=f"Of: {' '.join(FEATURES | REPORTS)}")
    usual = [name for name in FEATURES | REPORTS if name not in ONLY_IF_NAMED]
    chosen = parser.parse_args().features or usual
    if unknown := set(chosen) - {*FEATURES, *REPORTS}:
        parser.error(f"no such feature: {', '.join(unknown)}")
    with tempfile.TemporaryDirectory() as scratch:
        for name in chosen:
            if name in REPORTS:
                print()
                REPORTS[name](Path(scratch))
                continue
            print(f"\n| {name} | Library | Command | Panel | Peer | Times as fast |\n{'|---' * 6}|")
            for task in FEATURES[name](Path(scratch)):
                print(row(task), flush=True)


if __name__ == "__main__":
    main()
