"""Progress of long work."""

from collections.abc import Callable

Progress = Callable[[float, str], None]
"""Takes the share done (0 to 1) and the current step. It may raise `Cancelled`."""


def silent(share: float, step: str) -> None:
    """Ignore progress."""


def part_of(progress: Progress, start: float, end: float, prefix: str = "") -> Progress:
    """Report a sub-task as the stretch from `start` to `end` of the whole."""
    return lambda share, step: progress(start + share * (end - start), prefix + step)
