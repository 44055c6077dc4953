import pytest

from AutoSegDoseLib.cohort.statistics import correlation, holm, signed_rank, summarise

# The U-Net paper's Tables 2 and 3, patient by patient, with the mean and SD that it prints.
PAPER = {
    "prostate DSC": (
        [0.90, 0.88, 0.86, 0.87, 0.85, 0.88, 0.83, 0.82, 0.91, 0.92, 0.85],
        0.87,
        0.03,
    ),
    "bladder DSC": ([0.96, 0.96, 0.97, 0.96, 0.94, 0.96, 0.97, 0.97, 0.97, 0.97, 0.97], 0.96, 0.01),
    "rectum DSC": ([0.90, 0.88, 0.91, 0.78, 0.90, 0.92, 0.92, 0.90, 0.87, 0.88, 0.91], 0.89, 0.04),
    "prostate mean HD": ([1.4, 1.5, 1.5, 2.2, 1.7, 1.3, 2.0, 2.3, 1.2, 1.0, 1.6], 1.6, 0.4),
    "rectum HD95": ([4.0, 3.5, 3.0, 14.9, 3.3, 2.2, 3.5, 4.9, 8.3, 3.5, 2.9], 5, 4),
    "CI, manual": ([0.87, 0.83, 0.83, 0.89, 0.83, 0.82, 0.84, 0.87, 0.88, 0.85, 0.81], 0.85, 0.03),
    "CI, U-Net": ([0.78, 0.83, 0.75, 0.77, 0.78, 0.88, 0.69, 0.70, 0.82, 0.85, 0.72], 0.78, 0.06),
    "gamma": ([91, 89, 88, 79, 93, 94, 77, 71, 87, 92, 74], 85, 8),
}


@pytest.mark.parametrize("name", PAPER)
def test_the_paper_s_rows_give_its_means_and_deviations(name):
    values, mean, sd = PAPER[name]
    found, decimals = summarise(values), len(str(mean).partition(".")[2])
    assert (round(found.mean, decimals), round(found.sd, decimals)) == (mean, sd)


def test_they_give_its_correlation_but_for_their_rounding():
    found = correlation(PAPER["prostate DSC"][0], PAPER["gamma"][0])
    assert (round(found.r, 2), found.p) == (0.68, pytest.approx(0.023, abs=0.003))


def test_answers_that_can_be_worked_out_on_paper():
    assert summarise([1, 2, 3]).interval == pytest.approx(
        [2 - 4.303 / 3**0.5, 2 + 4.303 / 3**0.5], abs=1e-3
    )
    assert signed_rank([1, 2, 3, 4, 5, 6, 0]).p == pytest.approx(2 / 2**6)
    assert holm([0.04, None, 0.01, 0.03]) == [
        pytest.approx(0.06),
        None,
        pytest.approx(0.03),
        pytest.approx(0.06),
    ]


def test_too_few_cases_or_no_variation_is_undefined():
    assert [signed_rank(each).p for each in ([1, 2], [0, 0, 0, 0])] == [None, None]
    assert [correlation(*each).r for each in (([1, 2], [3, 4]), ([1, 2, 3], [5, 5, 5]))] == [
        None,
        None,
    ]
    assert (summarise([]).mean, summarise([1]).sd) == (None, None)
