"""rt-utils, surface-distance and dicompyler-core: `rt.py TASK ARGUMENT...` prints JSON."""

import json
import sys
import time
import warnings

import pydicom
import surface_distance


def surface_metrics(reference, test, spacing_mm):
    found = surface_distance.compute_surface_distances(reference, test, spacing_mm)
    return [
        *(surface_distance.compute_robust_hausdorff(found, percent) for percent in (95, 100)),
        *surface_distance.compute_average_surface_distance(found),
        surface_distance.compute_surface_dice_at_tolerance(found, 3),
        surface_distance.compute_dice_coefficient(reference, test),
    ]


def masks(ct, rtstruct):
    from rt_utils import RTStructBuilder

    drawn = RTStructBuilder.create_from(ct, rtstruct)
    return [int(drawn.get_roi_mask_by_name(name).any()) for name in drawn.get_roi_names()]


def table(ct, rtstruct, *pairs):
    from rt_utils import RTStructBuilder

    drawn = RTStructBuilder.create_from(ct, rtstruct)
    first, second = drawn.series_data[:2]
    gap_mm = abs(second.ImagePositionPatient[2] - first.ImagePositionPatient[2])
    spacing_mm = [*map(float, first.PixelSpacing), gap_mm]
    return [
        surface_metrics(*map(drawn.get_roi_mask_by_name, pair.split("=")), spacing_mm)
        for pair in pairs
    ]


def dvhs(rtstruct, rtdose, **options):
    from dicompylercore import dicomparser, dvhcalc

    drawn, dose, found = pydicom.dcmread(rtstruct), pydicom.dcmread(rtdose), {}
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


def supersampled_dvhs(rtstruct, rtdose):
    return dvhs(
        rtstruct,
        rtdose,
        interpolation_resolution=float(pydicom.dcmread(rtdose).PixelSpacing[0]) / 4,
        interpolation_segments_between_planes=2,
        use_structure_extents=True,
    )


if __name__ == "__main__":
    # Their imports are not timed.
    import dicompylercore.dvhcalc  # noqa: F401
    import rt_utils  # noqa: F401

    warnings.simplefilter("ignore")
    start = time.perf_counter()
    result = globals()[sys.argv[1]](*sys.argv[2:])
    print(json.dumps({"seconds": time.perf_counter() - start, "result": result}, default=float))
