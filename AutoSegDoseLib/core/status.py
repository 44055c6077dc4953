"""How a result turned out."""

from enum import StrEnum


class Status(StrEnum):
    OK = "ok"
    INCOMPLETE = "incomplete"
    """Partly outside the scan."""
    ABSENT = "absent"
    """Not in the scan."""
    FAILED = "failed"
