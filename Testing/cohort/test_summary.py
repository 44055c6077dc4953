import pytest

from AutoSegDoseLib.cohort.summary import summarise_cohort


def case(prostate, bladder, rectum, pass_percent, gap):
    entry = {"unit": "%", "difference": gap, "incomplete": False}
    geometry = {
        "Prostate": {"dsc": prostate},
        "Bladder": {"dsc": bladder},
        "Rectum": {"dsc": rectum},
    }
    replanned = {
        "geometry": geometry,
        "gamma": {"pass_percent": pass_percent},
        "noise": {"gamma": {"pass_percent": 100}},
        "conformity": {"reference": 0.9, "test": pass_percent / 100 - 0.1},
        "dvh": {"Prostate+3mm": {"V95%": entry}, "Rectum": {"V50Gy": entry}},
        "goals": [],
    }
    result = {"geometry": geometry, "clinical": None, "replanned": replanned, "failures": []}
    return {"status": "ok", "sources": {"ours": result}}


# The mean DSCs are 0.7, 0.9 and 0.8. Three even steps correlate by 1, or by 0.5 if two swap.
CASES = [case(0.7, 0.5, 0.9, 70, -3), case(0.8, 1.0, 0.9, 80, -2), case(0.9, 0.9, 0.6, 90, -1)]
SUMMARY = summarise_cohort(dict(zip("abc", CASES, strict=True)))["sources"]["ours"]


def test_dsc_is_correlated_with_gamma_and_with_each_organ_s_dvh_differences():
    assert {
        (e["x"], e["y"]): e["r"] for e in SUMMARY["correlations"]["replanned"]
    } == pytest.approx(
        {
            ("Prostate DSC", "Gamma pass rate"): 1,
            ("Mean DSC", "Gamma pass rate"): 0.5,
            ("Prostate DSC", "Prostate+3mm V95% difference"): 1,
            ("Rectum DSC", "Rectum V50Gy difference"): -(3**0.5) / 2,
        }
    )


def test_each_dvh_difference_gets_a_signed_rank_test():
    # Three differences of one sign: 2 of the 8 ways to sign them are as extreme.
    assert [(e["mean"], e["p"], e["p_holm"]) for e in SUMMARY["replanned"]] == [(-2, 0.25, 0.5)] * 2


def test_gamma_and_each_plan_s_conformity_get_a_mean_and_a_deviation():
    keys = ("gamma_pass_percent", "conformity_reference", "conformity_test")
    found = [SUMMARY["plans"][key][figure] for key in keys for figure in ("mean", "sd")]
    assert found == pytest.approx([80, 10, 0.9, 0, 0.7, 0.1])
