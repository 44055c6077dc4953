"""`selftest`: the analytic cases on this machine, and a dated page to file."""

import platform
import tempfile
from datetime import datetime
from importlib import metadata
from pathlib import Path

from ..core.progress import Progress, silent
from ..core.status import Status
from ..report.page import write_page
from ..report.selftest_tables import selftest_tables
from .analytic_cases import Phantom
from .record import Record, plain, stamped

PACKAGES = ("numpy", "scipy", "pydicom")
SCOPE = (
    "Each case is written as DICOM files, read back, and computed by the commands' own code. "
    "This checks the arithmetic of geometry, DVH and gamma on this installation. It says nothing "
    "about automatic contours, or about the exports of a planning system."
)


def selftest(output: Path, progress: Progress = silent) -> Record:
    now = datetime.now().astimezone()
    progress(0, "Running the analytic cases")
    with tempfile.TemporaryDirectory() as scratch:
        checks = list(Phantom(Path(scratch)).checks())
    page = f"selftest-{now:%Y-%m-%d-%H%M%S}.html"
    record = stamped(
        {
            "status": Status.OK if all(check.passed for check in checks) else Status.FAILED,
            "checks": [plain(check) | {"passed": bool(check.passed)} for check in checks],
            "warnings": [],
            "files": [page],
            "settings": {
                "date": now.isoformat(" ", "seconds"),
                "system": f"{platform.system()} {platform.release()}, {platform.machine()}",
                "python": platform.python_version(),
                **{name: metadata.version(name) for name in PACKAGES},
            },
        }
    )
    write_page(output / page, "Self-test", selftest_tables(record), record, SCOPE, to_sign=True)
    return record
