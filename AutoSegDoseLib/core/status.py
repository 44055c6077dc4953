"""How a result turned out."""

from enum import StrEnum

COMPLETE_WITHIN = 0.001
"""Up to this share of a structure may lie outside a grid before its figures are incomplete."""


class Status(StrEnum):
    OK = "ok"
    INCOMPLETE = "incomplete"
    """Partly outside the scan or the dose."""
    ABSENT = "absent"
    """Not in the scan."""
    SKIPPED = "skipped"
    """A point or an empty ROI."""
    FAILED = "failed"
