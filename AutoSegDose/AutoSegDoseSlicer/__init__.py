"""What the AutoSegDose modules share: the bridge between the scene and the library."""

import sys
from pathlib import Path

MODULES = Path(__file__).resolve().parents[1]
# Installed, the library lies beside the modules. In a checkout it lies one folder up.
ROOT = MODULES if (MODULES / "AutoSegDoseLib").is_dir() else MODULES.parent
if str(ROOT) not in sys.path:
    sys.path.insert(0, str(ROOT))
