"""Slicer --no-main-window --python-script batch.py -- [--install] [--save-scene] COMMAND ..."""

import sys
import traceback
from pathlib import Path

code = 1
try:
    root = Path(__file__).resolve().parents[1]
    sys.path[:0] = [str(root / "AutoSegDose"), str(root)]  # a checkout, or an installed extension
    from AutoSegDoseSlicer.batch import run

    code = run(sys.argv[1:])
except Exception:
    traceback.print_exc()
sys.exit(code)  # Slicer would otherwise stay open
