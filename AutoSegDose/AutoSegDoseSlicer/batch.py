"""The command line inside Slicer, and a scene of what each case read and wrote."""

import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import slicer

from AutoSegDoseLib.core.errors import AutoSegDoseError, InputError, OutputError
from AutoSegDoseLib.core.structure import own_grid
from AutoSegDoseLib.io.ct import open_ct
from AutoSegDoseLib.io.dose import read_dose
from AutoSegDoseLib.io.structures import read_structures

from . import install
from .segmentations import add_segmentation
from .tasks import launch, wait_for
from .views import show_ct
from .volumes import add_dose, add_volume

INSTALL, SAVE_SCENE, SCENE = "--install", "--save-scene", "scene.mrb"


@dataclass
class Case:
    folder: Path
    ct: Path | None = None
    structures: dict[str, Path] = field(default_factory=dict)
    doses: dict[str, Path] = field(default_factory=dict)
    gy_per_unit: float | None = None


def run(arguments: list[str]) -> int:
    command = [each for each in arguments if each not in ("--", INSTALL, SAVE_SCENE)]
    try:
        _ensure_packages(INSTALL in arguments)
        given = _parsed(command) if SAVE_SCENE in arguments else None
        environment = slicer.util.startupEnvironment() | install.worker_environment()
        code = subprocess.run(launch("--", *command), env=environment, check=False).returncode
        if given and code in (0, 1):
            for case in _cases(command[0], given):
                _save_scene(case)
    except AutoSegDoseError as error:
        print(f"Error: {error}", file=sys.stderr)
        return 2
    return code if code in (0, 1, 2) else 1


def _ensure_packages(told_to: bool) -> None:
    if told_to:
        install.ensure(["torch", *install.requirements()], ask=False)
    elif missing := install.lacking(["typer", "rich"]):
        raise InputError(f"The command line needs {', '.join(missing)}. Add {INSTALL} once.")


def _parsed(command: list[str]) -> dict[str, Any]:
    """The command's options. Those that it will refuse are left out."""
    from typer.main import get_command

    from AutoSegDoseLib.cli.main import app

    group: Any = get_command(app)
    known = group.commands.get(command[0]) if command else None
    given = (
        known.make_context(command[0], command[1:], resilient_parsing=True).params if known else {}
    )
    if not given.get("output") or command[0] not in ("contour", "demo", "compare", "dvh", "gamma"):
        raise InputError(f"{SAVE_SCENE} needs a command that works on patients, and its -o.")
    return given


def _cases(command: str, given: dict[str, Any]) -> list[Case]:
    def paths(*keys: str) -> dict[str, Path]:
        return {key.capitalize(): Path(given[key]) for key in keys if given.get(key)}

    folder = Path(given["output"])
    case = Case(
        folder, paths("ct").get("Ct"), paths("structures"), paths("dose"), given.get("gy_per_unit")
    )
    (case.doses if command == "gamma" else case.structures).update(paths("reference", "test"))
    if command in ("contour", "demo"):
        case.ct = case.ct or folder / "ct"
        case.structures["AutoSegDose"] = folder / "segmentation.seg.nrrd"
    return [case]


def _save_scene(case: Case) -> None:
    """Under a new name if need be: an earlier scene may hold a user's edits."""
    slicer.mrmlScene.Clear()
    ct = open_ct(case.ct) if case.ct else None
    if ct:
        show_ct(add_volume(ct.read_hounsfield(), "CT"), soft_tissue=True)
    for name, path in case.structures.items():
        if structures := (drawn := read_structures(path, ct)).structures:
            grid = ct.grid if ct else drawn.grid or own_grid(structures)
            wait_for(add_segmentation(name, structures, grid, None))
    for name, path in case.doses.items():
        add_dose(read_dose(path, case.gy_per_unit).volume, name)
    names = (case.folder / SCENE.replace(".", f"-{n}." if n > 1 else ".") for n in range(1, 10**6))
    path = next(each for each in names if not each.exists())
    if not slicer.util.saveScene(str(path)):
        raise OutputError(f"{path} cannot be written. Choose another folder.")
    print(f"Wrote {path}", file=sys.stderr)
