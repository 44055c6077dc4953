"""Installing what Slicer does not bundle, after asking. Nothing that it has is ever replaced."""

import importlib
import os
import re
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from importlib import metadata, util
from pathlib import Path
from subprocess import CalledProcessError

import slicer

from AutoSegDoseLib.core.errors import AutoSegDoseError

from . import ROOT

CONTOURING, PAGES = ("torch", "safetensors"), ("jinja2", "matplotlib")
NNUNET = "dynamic_network_architectures"
NUMPY_1_TORCH = re.compile(r"2\.[012]\.")
"""These cannot use numpy 2, and are the last for Slicer on macOS."""


def requirements() -> dict[str, str]:
    """Each line of requirements.txt, by its package."""
    lines = (ROOT / "requirements.txt").read_text("utf-8").splitlines()
    return {found[0]: line for line in lines if (found := re.match(r"\w+", line))}


def lacking(packages: Collection[str]) -> list[str]:
    return [name for name in packages if not util.find_spec(name)]


def ensure(packages: Collection[str], ask: bool = True) -> None:
    missing = lacking(packages)
    if (
        missing
        and ask
        and not slicer.util.confirmOkCancelDisplay(
            f"This needs {', '.join(missing)}. Download and install now?"
            + " torch is large, and takes some minutes." * ("torch" in missing)
        )
    ):
        raise AutoSegDoseError(f"This needs {', '.join(missing)}, which were not installed.")
    try:
        with _nothing_replaced(bool(missing)):
            if "torch" in missing:
                _install_torch()
            if lines := [line for name, line in requirements().items() if name in missing]:
                slicer.util.pip_install(lines)
            if NNUNET in missing:  # its own requirements would replace torch
                slicer.util.pip_install(["--no-deps", f"{NNUNET}==0.3.1"])
        if "torch" in packages and _needs_numpy_1() and not (_own_packages() / "numpy").exists():
            slicer.util.pip_install(
                ["--no-deps", "--target", str(_own_packages()), "numpy==1.26.4"]
            )
    except CalledProcessError as error:
        raise AutoSegDoseError("pip failed. The Python console says why.") from error
    importlib.invalidate_caches()


def worker_environment() -> dict[str, str]:
    return {"AUTOSEGDOSE_PACKAGES": str(_own_packages())} if _needs_numpy_1() else {}


def _install_torch() -> None:
    try:
        import PyTorchUtils
    except ImportError as error:
        raise AutoSegDoseError(
            "torch comes from the extension PyTorch. Install that in the Extensions Manager, and "
            "restart Slicer."
        ) from error
    logic = PyTorchUtils.PyTorchUtilsLogic()
    if logic.installTorch(askConfirmation=False, torchVersionRequirement=">=2.2") is None:
        raise AutoSegDoseError("torch was not installed. Try it in the module PyTorch Utils.")


def _needs_numpy_1() -> bool:
    versions = (each.version for each in metadata.distributions(name="torch"))
    return any(map(NUMPY_1_TORCH.match, versions))


def _own_packages() -> Path:
    """Only the worker looks here."""
    return Path(slicer.app.cachePath) / "AutoSegDose-packages"


@contextmanager
def _nothing_replaced(needed: bool) -> Iterator[None]:
    """Pin every installed package for each pip that starts meanwhile, PyTorch Utils' too."""
    if not needed:
        yield
        return
    pins = {
        f"{each.name}=={metadata.version(each.name)}"
        for each in metadata.distributions()
        if each.name
    }
    before = os.environ.get("PIP_CONSTRAINT", "")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "constraints.txt"
        path.write_text("\n".join(pins), "utf-8")
        os.environ["PIP_CONSTRAINT"] = f"{before} {path.as_uri()}".strip()
        try:
            yield
        finally:
            os.environ["PIP_CONSTRAINT"] = before
