"""rt-utils and dicompyler-core, which need an environment of their own. Prints JSON."""

import json
import sys
import time
import warnings

import pydicom
from dicompylercore import dicomparser, dvhcalc
from rt_utils import RTStructBuilder


def masks(ct, rtstruct, names=None):
    drawn = RTStructBuilder.create_from(ct, rtstruct)
    return [int(drawn.get_roi_mask_by_name(name).any()) for name in names or drawn.get_roi_names()]


def dvhs(rtstruct, rtdose, supersampled=""):
    drawn, dose, found = pydicom.dcmread(rtstruct), pydicom.dcmread(rtdose), {}
    options = {}
    if supersampled:
        options = {
            "interpolation_resolution": float(dose.PixelSpacing[0]) / 4,
            "interpolation_segments_between_planes": 2,
            "use_structure_extents": True,
        }
    for number, roi in dicomparser.DicomParser(drawn).GetStructures().items():
        if roi.get("empty", True) or roi["type"] in ("ISOCENTER", "MARKER"):
            continue
        curve = dvhcalc.get_dvh(drawn, dose, number, **options)
        found[roi["name"]] = {
            "volume_cc": curve.volume,
            "Dmean": curve.mean,
            **{f"D{share}%": curve.statistic(f"D{share}").value for share in (99, 95, 5, 1)},
            "D0.03cc": curve.statistic("D0.03cc").value,
        }
    return found


def timed(name, *arguments):
    start = time.perf_counter()
    result = {"masks": masks, "dvhs": dvhs}[name](*arguments)
    return time.perf_counter() - start, result


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(json.dumps([timed(*job) for job in json.load(sys.stdin)], default=float))
