"""What all pictures share."""

import warnings
from pathlib import Path

from matplotlib.figure import Figure

from ..core.organs import Colour
from ..io.files import replacing


def save_picture(figure: Figure, path: Path) -> None:
    # A letter that the font lacks is drawn as a box. The tables have the name in full.
    with (
        replacing(path) as temporary,
        warnings.catch_warnings(action="ignore", category=UserWarning),
    ):
        figure.savefig(temporary, dpi=100, pil_kwargs={"compress_level": 3})


def literal(text: str) -> str:
    """Users' text, which matplotlib must not take for a formula or a hidden label."""
    return " " * text.startswith("_") + text.replace("$", r"\$")


def hex_colour(colour: Colour) -> str:
    return "#" + bytes(colour).hex()
