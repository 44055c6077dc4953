import json
import subprocess
import sys

import pytest
from support.outside import CHECKOUT


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap needs Linux")
def test_2000_corruptions_each_end_in_a_result_or_a_one_line_refusal(tmp_path):
    command = [sys.executable, "-m", "support.corrupt", tmp_path, "2000"]
    run = subprocess.run(
        command,
        cwd=CHECKOUT / "Testing",
        capture_output=True,
        text=True,
        errors="replace",
        timeout=600,
    )
    assert run.returncode == 0, run.stderr
    outcomes = json.loads(run.stdout)
    assert outcomes.keys() == {"result", "refusal"}
    assert sum(outcomes.values()) == 2000
    assert min(outcomes.values()) > 400
