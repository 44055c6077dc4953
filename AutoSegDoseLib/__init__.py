"""Contour organs on radiotherapy CT, and judge contours and doses. Not a medical device.

    import AutoSegDoseLib as asd

    ours = asd.contour("export/ct")
    asd.compare("export/rtstruct.dcm", ours, "export/ct").organs["Prostate"].dsc

Each name loads when it is first used, so only those that need torch import it.
"""

import importlib
from typing import TYPE_CHECKING

__version__ = "0.3.0"

if TYPE_CHECKING:
    from .api.cohorts import study as study
    from .api.contouring import contour as contour
    from .api.evaluation import compare as compare
    from .api.evaluation import dvh as dvh
    from .api.evaluation import gamma as gamma
    from .api.files import load_ct as load_ct
    from .api.files import load_dose as load_dose
    from .api.files import load_structures as load_structures
    from .api.files import save as save
    from .api.planning import impact as impact
    from .api.planning import plan as plan
    from .api.training import train as train
    from .core.errors import AutoSegDoseError as AutoSegDoseError
    from .core.errors import Cancelled as Cancelled
else:
    _HOMES = {
        "api.files": ("load_ct", "load_structures", "load_dose", "save"),
        "api.contouring": ("contour",),
        "api.evaluation": ("compare", "dvh", "gamma"),
        "api.planning": ("plan", "impact"),
        "api.cohorts": ("study",),
        "api.training": ("train",),
        "core.errors": ("AutoSegDoseError", "Cancelled"),
    }
    __all__ = [name for names in _HOMES.values() for name in names]

    def __getattr__(name: str) -> object:
        from .core.packages import naming_what_lacks

        for home, names in _HOMES.items():
            if name in names:
                with naming_what_lacks():
                    return getattr(importlib.import_module(f".{home}", __name__), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
