"""What is known of an organ from its name."""

import colorsys
import operator
from dataclasses import dataclass
from enum import StrEnum

from .catalogue import RoiType
from .names import Names, built_in_names, first_word, words_of

Colour = tuple[int, ...]
"""Red, green and blue, from 0 to 255."""

EXTERNAL = "External"
"""The body's outline."""
NO_CODE = "^^"
SIDE_CODES = {"_L": "SCT^7771000^Left", "_R": "SCT^24028007^Right"}
TARGET_TYPES = (RoiType.GTV, RoiType.CTV, RoiType.PTV)
AID_TYPES = (RoiType.AVOIDANCE, RoiType.BOLUS, RoiType.SUPPORT)
TARGET_LETTERS = 3
"""TG-263 lets letters follow a target's three, as in `CTVsb`."""
TERMINOLOGY = (
    "Segmentation category and type - DICOM master list~SCT^123037004^Anatomical Structure"
    "~{code}~{side}~Anatomic codes - DICOM master list~^^~^^"
)
LUMINANCE, BRIGHTEST = (0.3, 0.59, 0.11), 175


class Sex(StrEnum):
    """As a DICOM header gives it."""

    FEMALE = "F"
    MALE = "M"
    UNKNOWN = ""


@dataclass(frozen=True, kw_only=True)
class Organ:
    """Any structure, targets too. The defaults are those of a name that the catalogue lacks."""

    colour: Colour = (170, 170, 170)
    code: str = NO_CODE
    """SCHEME^VALUE^MEANING, as is `side`."""
    side: str = NO_CODE
    male_only: bool = False
    female_only: bool = False
    air_filled: bool = False
    may_hold_contrast: bool = False
    left_of_midline: bool = False
    figures: tuple[str, ...] = ("Dmean", "D98%", "D2%")
    """The DVH metrics that lead a report on it."""
    parts: tuple[str, ...] = ()
    """The standard names of the structures that make it up."""
    window_hu: tuple[int, int] = (-160, 240)
    """The CT numbers that a picture of it shows as black and as white."""
    interpreted_type: str = ""
    """DICOM's RT ROI Interpreted Type. Empty for an unknown name."""

    @property
    def is_target(self) -> bool:
        return self.interpreted_type in TARGET_TYPES


def organ_named(name: str, names: Names | None = None) -> Organ:
    """By any of its aliases. `names` holds a site's own aliases and structures.

    An unknown name gives a grey organ with no code, whose type and figures follow its words:
    `PTV_6000` is a PTV, `Rectum_PRV05` a PRV, and `Lungs-GTV` has the figures of the lungs.
    """
    names = names or built_in_names()
    standard = names.standardised(name)
    entry = names.entry(standard)
    if entry is None:
        return _unknown_organ(name, names)
    right_colour = entry.right_colour if standard.endswith("_R") else None
    return Organ(
        colour=right_colour or entry.colour or Organ.colour,
        code=f"SCT^{entry.code}" if entry.code else NO_CODE,
        side=SIDE_CODES.get(standard[-2:], NO_CODE),
        male_only=bool(entry.male_only),
        female_only=bool(entry.female_only),
        air_filled=bool(entry.air_filled),
        may_hold_contrast=bool(entry.may_hold_contrast),
        left_of_midline=bool(entry.left_of_midline),
        figures=entry.figures or Organ.figures,
        parts=entry.parts or (),
        window_hu=entry.window_hu or Organ.window_hu,
        interpreted_type=str(entry.type or RoiType.ORGAN),
    )


def _unknown_organ(name: str, names: Names) -> Organ:
    first = first_word(name)
    for word in (first, first[:TARGET_LETTERS]):
        entry = names.entry(names.standardised(word))
        if entry and entry.type in TARGET_TYPES:
            return Organ(figures=entry.figures or Organ.figures, interpreted_type=str(entry.type))
    for word in words_of(name):
        entry = names.entry(names.standardised(word))
        if entry and entry.type in AID_TYPES:
            return Organ(figures=entry.figures or Organ.figures, interpreted_type=str(entry.type))
    entry = names.entry(names.standardised(name.rpartition("-")[0]))
    return Organ(figures=entry.figures if entry and entry.figures else Organ.figures)


def terminology(name: str) -> str | None:
    """Its entry as 3D Slicer writes them."""
    organ = organ_named(name)
    return None if organ.code == NO_CODE else TERMINOLOGY.format(code=organ.code, side=organ.side)


def on_white(colour: Colour) -> Colour:
    """Clinics' colours are chosen for a dark CT. Brighter ones are dimmed to show in a plot."""
    brightness = sum(map(operator.mul, colour, LUMINANCE))
    return tuple(int(part * min(1, BRIGHTEST / (brightness + 1))) for part in colour)


def hex_colour(colour: Colour) -> str:
    return "#" + bytes(colour).hex()


def other_side(organ: str) -> str:
    """What a TG-263 name becomes in a mirror."""
    return organ[:-2] + {"_L": "_R", "_R": "_L"}.get(organ[-2:], organ[-2:])


def default_colour(name: str, index: int) -> Colour:
    """An organ's own colour; for other names, hues that keep neighbours in a list apart."""
    colour = organ_named(name).colour
    if colour != Organ.colour:
        return colour
    return tuple(round(255 * part) for part in colorsys.hsv_to_rgb(index * 0.382 % 1, 0.6, 0.9))
