"""Where models are kept, and what they are called. Listing them needs no torch."""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..core.anatomy.names import Names, built_in_names
from ..core.anatomy.organs import EXTERNAL, organ_named
from ..core.errors import Code, InputError, ModelError, OutputError, printable

DESCRIPTION_FILE, WEIGHTS_FILE = "model.json", "weights.safetensors"
DEFAULT_MODEL = "starter"
BUILT_IN = {
    name: Path(__file__).parents[1] / "contouring" / name.replace("-", "_")
    for name in (DEFAULT_MODEL, "starter-unet")
}
KINDS = {"di2in": "DI2IN", "unet": "U-Net", "nnunet": "nnU-Net"}
NAME = re.compile(r"\w[\w.-]{0,59}")


@dataclass(frozen=True)
class ModelEntry:
    name: str
    network: str
    organs: list[str]
    folder: Path


@dataclass(frozen=True)
class Choice:
    """One of the models of a run."""

    folder: Path
    organs: tuple[str, ...]
    """Those that it draws in this run."""
    is_whole: bool
    """Whether they are all that it has."""

    @property
    def text(self) -> str:
        """What names it from any working folder."""
        return str(self.folder) if self.is_whole else f"{self.folder}:{','.join(self.organs)}"


def store_folder() -> Path:
    return Path(os.environ.get("AUTOSEGDOSE_MODELS") or Path.home() / ".autosegdose" / "models")


def installed_models() -> dict[str, Path]:
    stored = sorted(path.parent for path in store_folder().glob(f"[!.]*/{DESCRIPTION_FILE}"))
    return BUILT_IN | {folder.name: folder for folder in stored if folder.name not in BUILT_IN}


def find_model(name_or_folder: str | Path | None) -> Path:
    """A folder that holds a model wins over an installed model of that name."""
    if name_or_folder and (Path(name_or_folder) / DESCRIPTION_FILE).exists():
        return Path(name_or_folder)
    installed = installed_models()
    if (name := str(name_or_folder or DEFAULT_MODEL)) in installed:
        return installed[name]
    raise ModelError(
        f"{name} is not a model. Give a folder with {DESCRIPTION_FILE} and {WEIGHTS_FILE}, "
        f"or one of: {', '.join(installed)}."
    )


def choose_models(texts: Sequence[str]) -> list[Choice]:
    """Each text is MODEL or MODEL:ORGAN,ORGAN. An organ goes to the first model that offers it."""
    choices, taken = [], set[str]()
    for text in texts or [DEFAULT_MODEL]:
        name, asked = split_choice(text)
        folder = find_model(name).resolve()
        known = entry_of(name, folder).organs
        # One that is damaged says so when it is loaded.
        offered = choose_organs(known, asked) if known else []
        organs = tuple(organ for organ in offered if organ not in taken)
        if offered and (not organs or (asked and len(organs) < len(offered))):
            lost = ", ".join(organ for organ in offered if organ in taken)
            raise InputError(
                f"An earlier `model` already draws {lost}, so '{text}' would not. Name it first.",
                code=Code.BAD_OPTION,
            )
        taken.update(organs)
        choices.append(Choice(folder, organs, is_whole=len(organs) == len(known)))
    return choices


def split_choice(text: str, base: Path = Path()) -> tuple[str, list[str]]:
    """The model's name or folder, and the organs after its colon. A folder starts at `base`."""
    name, _, organs = text.rpartition(":")
    is_a_path = "/" in organs or "\\" in organs or (base / text).is_dir()
    return (name, organs.split(",")) if name and not is_a_path else (text, [])


def organs_of(texts: Sequence[str]) -> list[str]:
    """What these models draw together."""
    return [organ for choice in choose_models(texts) for organ in choice.organs]


def choose_organs(known: list[str], asked: Sequence[str], names: Names | None = None) -> list[str]:
    """Those of the `known` organs that these names or aliases stand for, in their order.

    No name means every organ. A whole that the model lacks stands for its parts in the catalogue.
    """
    names = names or built_in_names()
    chosen: list[str | None] = []
    for name in asked:
        if name in known:
            chosen.append(name)
            continue
        found = [names.find(name.strip(), known) or names.find(names.standardised(name), known)]
        if found == [None] and (parts := organ_named(name, names).parts):
            found = [names.find(part, known) for part in parts]
        if None in found:
            raise InputError(
                f"The model has no organ '{name}'. Choose from {', '.join(known)}.",
                code=Code.NO_SUCH_STRUCTURE,
            )
        chosen += found
    return [organ for organ in known if organ in chosen or not asked]


def entry_of(name: str, folder: Path) -> ModelEntry:
    try:
        entry = json.loads((folder / DESCRIPTION_FILE).read_bytes())
        placed = [organ for region in entry["regions"] for organ in region["organs"]]
        organs = [printable(organ["name"]) for organ in (*placed, *entry.get("unplaced", []))]
        organs += [EXTERNAL] if entry.get("external") else []
        return ModelEntry(name, KINDS[entry["networks"][0]["kind"]], organs, folder)
    except (OSError, LookupError, TypeError, ValueError):
        return ModelEntry(name, "damaged", [], folder)


def model_files(folder: Path) -> tuple[bytes, bytes]:
    """The description and the weights."""
    try:
        return (folder / DESCRIPTION_FILE).read_bytes(), (folder / WEIGHTS_FILE).read_bytes()
    except OSError as error:
        raise ModelError(
            f"{folder} is not a model. Give a folder with {DESCRIPTION_FILE} and {WEIGHTS_FILE}."
        ) from error


def model_sha256(description: bytes, weights: bytes) -> str:
    return hashlib.sha256(description + weights).hexdigest()


def combined_sha256(choices: Sequence[Choice], hashes: Sequence[str]) -> str:
    """Of the models' own hashes, and of which draws what. One model keeps its own."""
    if len(hashes) == 1:
        return hashes[0]
    parts = [[own, choice.organs] for choice, own in zip(choices, hashes, strict=True)]
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def state_of_files(folder: Path) -> tuple[tuple[int, int, int], ...]:
    """It changes when a file of the model is edited or replaced."""
    paths = (folder / DESCRIPTION_FILE, folder / WEIGHTS_FILE)
    states = [path.stat() for path in paths if path.is_file()]
    return tuple((each.st_ino, each.st_size, each.st_mtime_ns) for each in states)


def name_for(path: Path) -> str:
    """A model's name, from that of its folder or archive."""
    return re.sub(r"[^\w.-]", "_", path.resolve().name.removesuffix(".zip"))[:60]


def new_model_folder(name: str) -> Path:
    """Its place in the store."""
    if not NAME.fullmatch(name):
        raise OutputError(f"'{name}' cannot name a model. Use letters, digits, '.', '_' and '-'.")
    if name.casefold() in map(str.casefold, installed_models()):
        raise OutputError(f"A model named {name} exists. Remove it, or choose another `name`.")
    return store_folder() / name


def delete_model(name: str) -> None:
    removable = {each: path for each, path in installed_models().items() if each not in BUILT_IN}
    if name not in removable:
        listing = ", ".join(removable) or "none"
        raise ModelError(f"{name} is no model that can be removed. Those that can: {listing}.")
    try:
        (Path.unlink if removable[name].is_symlink() else shutil.rmtree)(removable[name])
    except OSError as error:
        raise OutputError(f"{removable[name]} cannot be removed: {error.strerror}.") from error
