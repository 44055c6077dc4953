"""The manual's slow examples, and those of release 0.3.0's, on the practice patients."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import manual
from support.command import run
from support.dicom_network import HOST, Destination, free_port, wait_for
from support.manual import MANUAL, MANUAL_0_3_0, commands, examples
from support.outside import CHECKOUT
from support.pages import chromium, opened

pytestmark = pytest.mark.validation

SLOW_PAGES = ("contouring.md", "planning.md", "studies.md", "training.md")


@pytest.fixture
def working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("AUTOSEGDOSE_MODELS", str(tmp_path / "models"))
    return tmp_path


def with_short_training(arguments):
    if arguments[0] != "train" or "--dry-run" in arguments:
        return arguments
    kept = list(arguments)
    for flag in ("--minutes", "--steps"):
        if flag in kept:
            del kept[kept.index(flag) : kept.index(flag) + 2]
    return [*kept, "--steps", "1"]


@pytest.mark.parametrize(
    "page",
    [
        *(release / each for release in (MANUAL, MANUAL_0_3_0) for each in SLOW_PAGES),
        *(MANUAL / each for each in ("correcting.md", "loop.md")),
    ],
    ids=lambda page: f"{page.parent.name}-{page.stem}",
)
def test_every_command_of_the_page_runs(working_folder, page):
    manual.write_practice(working_folder, patients=1)
    assert manual.follow(page, with_short_training) > 0


def test_one_case_judges_two_tools(working_folder):
    manual.write_practice(working_folder, patients=1)
    (script,) = examples(MANUAL / "planning.md", "python")
    exec(script, names := {})
    vendor, ours = (names[each].dvh["Rectum"]["V50Gy"] for each in ("vendor", "ours"))
    assert vendor.reference == ours.reference and vendor.test != ours.test


def test_the_worked_commissioning_prints_what_the_page_shows(working_folder):
    """It also takes the page's picture, as build/commissioning.png."""

    def without_ratings(arguments):  # the picture is of the report before them
        return None if "--ratings" in arguments else arguments

    manual.write_practice(working_folder, patients=10)
    assert manual.follow(MANUAL / "commissioning.md", without_ratings) == 3
    with chromium() as browser, opened(browser, Path.cwd() / "commissioning/report.html") as tab:
        tab.set_viewport_size({"width": 1000, "height": 1297})
        tab.screenshot(path=CHECKOUT / "build" / "commissioning.png")
        assert tab.locator("td.bad").all_inner_texts()[:3] == ["fail", *["fail (4/10)"] * 2]


def test_the_node_is_tried_on_one_computer(working_folder):
    """Free ports on loopback take the place of the page's addresses."""
    manual.write_practice(working_folder, patients=1)
    shutil.rmtree("node")
    page, port, log = MANUAL / "node.md", free_port(), working_folder / "log"
    serve, send, status, _, send_by_hand = commands("".join(examples(page, "sh")))
    command = [sys.executable, "-m", "AutoSegDoseLib", *serve, "--port", str(port)]
    with log.open("w") as file, subprocess.Popen(command, stderr=file) as node:
        try:
            wait_for(lambda: "listens" in log.read_text())
            assert run(*sent_to(f"AUTOSEGDOSE@{HOST}:{port}", send)).exit_code == 0
            wait_for(lambda: "contoured" in log.read_text())
            shown = examples(page, "text")[0]
            wait_for(lambda: not manual.not_printed(shown, run(*status).stdout))
        finally:
            node.terminate()
    assert len(list(working_folder.glob("node/series/*/sent/1/rtstruct.dcm"))) == 1
    with Destination().start() as planning_system:
        assert run(*sent_to(planning_system.address, send_by_hand)).exit_code == 0
    assert [each.Modality for each in planning_system.received] == ["RTSTRUCT"]


def sent_to(address, arguments):
    place = arguments.index("--to") + 1
    return [*arguments[:place], address, *arguments[place + 1 :]]
