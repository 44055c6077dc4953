import subprocess
import sys

import pytest
from support.cohorts import write_case
from support.command import record, refusal, run
from support.dicom_rt import rtdose, rtstruct
from support.shapes import CUBE, hill


def imports_of(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "AutoSegDoseLib", *map(str, arguments)]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    return {line.rpartition("|")[2].strip() for line in lines}


def test_help_loads_no_heavy_package():
    assert "numpy" not in imports_of("--help")


@pytest.mark.parametrize("command", ["gamma", "compare"])
def test_metrics_need_only_what_slicer_bundles(tmp_path, command):
    path = (
        rtdose(tmp_path / "a", hill())
        if command == "gamma"
        else rtstruct(tmp_path / "a", {"A": CUBE})
    )
    loaded = imports_of(command, "--reference", path, "--test", path)
    assert "numpy" in loaded
    assert not loaded & {"torch", "matplotlib", "jinja2", "nibabel"}


def test_the_selftest_passes_and_writes_a_dated_page(tmp_path):
    result = record("selftest", "-o", tmp_path)
    page = (tmp_path / result["files"][0]).read_text("utf-8")
    assert result["status"] == "ok"
    assert f"{len(result['checks'])} of {len(result['checks'])} checks pass" in page
    assert result["settings"]["date"] in page


def test_the_selftest_notices_wrong_arithmetic(tmp_path, monkeypatch):
    monkeypatch.setattr("AutoSegDoseLib.metrics.dvh.Dvh.mean_gy", 50.1)
    result = run("selftest", "-o", tmp_path)
    assert result.exit_code == 1
    assert result.stdout.count(" fail ") == 1


def test_a_console_without_accents_still_shows_the_result(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    command = [
        sys.executable,
        "-m",
        "AutoSegDoseLib",
        "inspect",
        rtstruct(tmp_path / "a", {"Cœur": CUBE}),
    ]
    assert b"= Heart" in subprocess.run(command, capture_output=True, check=True).stdout


@pytest.mark.parametrize(
    ("package", "command", "remedy"),
    [
        ("pymedphys", "gamma --reference rd --test rd --cross-check", "pymedphys numba"),
        ("distributed", "study cohort -o out --scheduler 127.0.0.1:1", '"dask[distributed]"'),
    ],
)
def test_a_missing_extra_gives_its_install_command(tmp_path, monkeypatch, package, command, remedy):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, package, None)
    rtdose(tmp_path / "rd", hill())
    write_case(tmp_path / "cohort" / "a", 0)
    assert f"pip install {remedy}" in refusal(*command.split())
