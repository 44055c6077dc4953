"""The one family of errors. A message names the file, the cause and the remedy."""


class AutoSegDoseError(Exception):
    """Anything that the library refuses to do."""


class InputError(AutoSegDoseError):
    """A file or a setting cannot be used."""


class OutputError(AutoSegDoseError):
    """A result cannot be written."""


class ModelError(AutoSegDoseError):
    """A model folder cannot be used."""


class Cancelled(AutoSegDoseError):
    """Raised by a progress callback to stop the work."""


def refuse_outside(what: str, value: float, lowest: float, highest: float, unit: str = "") -> None:
    if not lowest <= value <= highest:
        allowed = f"{lowest:g} to {highest:g} {unit}".strip()
        raise InputError(f"{what} is {value:g}. Give a number from {allowed}.")


def printable(text: str) -> str:
    """Text from a file, fit for one line of a message or a table."""
    if not text.isprintable():
        text = "".join(letter if letter.isprintable() else " " for letter in text)
    return text.strip()
