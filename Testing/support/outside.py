"""Real patients and other people's programs. A test skips where they are missing."""

import os
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

import pytest

from AutoSegDoseLib.io.image import read_image

CHECKOUT = Path(__file__).parents[2]
DATA = Path(os.environ.get("AUTOSEGDOSE_TEST_DATA", CHECKOUT.parent / "shared" / "data"))
CACHE = Path(tempfile.gettempdir()) / "autosegdose-test-data"


def real_case(name):
    archive = DATA / "check" / f"{name}.tar.xz"
    if not archive.exists():
        pytest.skip(f"{archive} is missing; set AUTOSEGDOSE_TEST_DATA")
    if not (CACHE / name).exists():
        CACHE.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch, tarfile.open(archive) as tar:
            tar.extractall(scratch, filter="data")
            (Path(scratch) / name).rename(CACHE / name)
    return CACHE / name


def run_tool(name, *arguments):
    if not shutil.which(name):
        pytest.skip(f"{name} is not installed")
    return subprocess.run(
        [name, *map(str, arguments)], capture_output=True, text=True, errors="replace"
    )


def plastimatch_masks(rtstruct, ct_folder, scratch):
    run_tool(
        "plastimatch", "convert", "--input", rtstruct, "--referenced-ct", ct_folder,
        "--output-prefix", scratch, "--prefix-format", "nrrd",
    ).check_returncode()  # fmt: skip
    return {path.stem: read_image(path).voxels > 0 for path in scratch.glob("*.nrrd")}


def dciodvfy_errors(path):
    report = run_tool("dciodvfy", path).stderr
    assert report.strip(), "dciodvfy names the kind of file that it checked"
    return [line for line in report.splitlines() if line.startswith("Error")]
