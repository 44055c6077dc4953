import os
import sys
from importlib import metadata
from pathlib import Path
from types import SimpleNamespace
from urllib.request import url2pathname

import pytest
from support.outside import slicer_or_skip

from AutoSegDoseLib.core.errors import AutoSegDoseError

slicer = slicer_or_skip()


@pytest.fixture
def bare(host, monkeypatch):
    """A Slicer without torch and safetensors. Gives what is asked and installed."""
    events = []

    def installed(*arguments, **named):
        pins = Path(url2pathname(os.environ["PIP_CONSTRAINT"].split()[-1].removeprefix("file://")))
        assert f"numpy=={metadata.version('numpy')}" in pins.read_text().split()
        events.append(arguments or named)
        return True

    for name in ("torch", "safetensors"):
        monkeypatch.setitem(sys.modules, name, None)
    extension = SimpleNamespace(PyTorchUtilsLogic=lambda: SimpleNamespace(installTorch=installed))
    monkeypatch.setitem(sys.modules, "PyTorchUtils", extension)
    monkeypatch.setattr(slicer.util, "pip_install", installed)
    monkeypatch.setattr(
        slicer.util, "confirmOkCancelDisplay", lambda text: events.append("asked") or True
    )
    return events


def test_torch_comes_from_its_extension_after_asking_with_everything_else_pinned(bare):
    from AutoSegDoseSlicer import install

    before = os.environ.get("PIP_CONSTRAINT", "")
    install.ensure(install.CONTOURING)
    assert bare == [
        "asked",
        {"askConfirmation": False, "torchVersionRequirement": ">=2.2"},
        (["safetensors>=0.4"],),
    ]
    assert os.environ["PIP_CONSTRAINT"] == before


def test_a_no_installs_nothing(bare, open_module, monkeypatch):
    monkeypatch.setattr(slicer.util, "confirmOkCancelDisplay", lambda text: False)
    assert "were not installed" in open_module("AutoSegDose").press("Sample")
    assert bare == []


def test_without_the_extension_the_message_names_it(bare, monkeypatch):
    from AutoSegDoseSlicer import install

    monkeypatch.setitem(sys.modules, "PyTorchUtils", None)
    with pytest.raises(AutoSegDoseError, match="Extensions Manager"):
        install.ensure(install.CONTOURING)


def test_an_old_torch_gets_its_own_numpy_in_the_worker_alone(host, monkeypatch):
    from AutoSegDoseSlicer import install

    calls = []
    monkeypatch.setattr(metadata, "distributions", lambda name: [SimpleNamespace(version="2.2.2")])
    monkeypatch.setattr(slicer.util, "pip_install", calls.append)
    install.ensure(install.CONTOURING)
    assert calls == [
        [
            "--no-deps",
            "--target",
            install.worker_environment()["AUTOSEGDOSE_PACKAGES"],
            "numpy==1.26.4",
        ]
    ]
