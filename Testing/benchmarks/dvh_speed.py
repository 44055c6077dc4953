"""DVHs of whole structure sets, from the files, beside dicompyler-core."""

from functools import partial

import numpy as np
from support.outside import nelms_rows, real_case
from support.shapes import drawn, hill, sphere
from support.timing import our_command, peers, seconds, show, show_growth

from AutoSegDoseLib.core.grid import Box, Grid
from AutoSegDoseLib.metrics.dvh import dvh as dvh_of
from AutoSegDoseLib.workflows.dvh import DvhOptions, dvh

FIGURES = ["Dmean", "D99%", "D95%", "D5%", "D1%", "D0.03cc"]


def ours(structures, dose):
    entries = dvh(dose, structures, None, DvhOptions(metrics=FIGURES)).record["structures"]
    return {
        n: e["metrics"] | {"volume_cc": e["volume_cc"]}
        for n, e in entries.items()
        if e["volume_cc"]
    }


def nelms_accuracy():
    rows = list(nelms_rows("2"))
    results = {"ours": [ours(*row[:2]) for row in rows]}
    for name, supersampled in (("dicompyler-core", ""), ("supersampled", "yes")):
        results[name] = [
            found for _, found in peers([("dvhs", *row[:2], supersampled) for row in rows])
        ]
    for name, found in results.items():
        errors = [
            abs(value / row[2][key] - 1)
            for row, structures in zip(rows, found, strict=True)
            for key, value in next(iter(structures.values())).items()
        ]
        print(
            f"Nelms test 2, {name}: {np.greater(errors, 0.03).sum()} of {len(errors)} over 3%, "
            f"mean {np.mean(errors):.2%}"
        )


def main():
    for name in ("breast", "lung1-002", "raystation-beams"):
        paths = real_case(name) / "rtstruct.dcm", real_case(name) / "rtdose.dcm"
        theirs = min(time for time, _ in peers([("dvhs", *paths)] * 2))
        show(name, seconds(partial(ours, *paths)), dicompyler=theirs)
        show(
            "  dvh command",
            seconds(our_command("dvh", "--structures", paths[0], "--dose", paths[1])),
        )
    box = Box.around((0, 0, 0)).grown(100)
    doses = [hill(Grid.covering(box, spacing)) for spacing in (2.5, 2.5 / 10 ** (1 / 3))]
    show_growth(
        "Ten times the voxels", *(partial(dvh_of, drawn(sphere(60, 2)), each) for each in doses)
    )
    nelms_accuracy()


if __name__ == "__main__":
    main()
