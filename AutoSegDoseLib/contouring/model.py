"""A model folder: `model.json` and `weights.safetensors`. Neither can hold code."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

import safetensors.torch
import torch
from torch import nn

from ..core.errors import ModelError
from ..io.files import replacing
from ..io.model_folders import DESCRIPTION_FILE, WEIGHTS_FILE, find_model, model_files, model_sha256
from ..tensors.device import CPU, choose_device, on_device
from .description import FORMAT_VERSION, OLDEST_FORMAT_VERSION, Description, Design, ImportedDesign
from .networks.di2in import DI2IN
from .networks.imported import ImportedNetwork
from .networks.layers import use_onednn
from .networks.q_network import QNetwork
from .networks.unet import UNet

DAMAGE = (
    AssertionError,
    LookupError,
    RuntimeError,
    TypeError,
    ValueError,
    safetensors.SafetensorError,
)


@dataclass(frozen=True)
class Model:
    description: Description
    agents: list[list[QNetwork]]
    """For each region, one for each scale, coarsest first."""
    networks: list[nn.Module]
    """In the order of the description's networks."""
    sha256: str = ""
    device: torch.device = CPU

    @property
    def modules(self) -> nn.Module:
        agents = nn.ModuleList(map(nn.ModuleList, self.agents))
        return nn.ModuleDict({"agents": agents, "networks": nn.ModuleList(self.networks)})


def open_model(name_or_folder: str | Path | None = None, device: str = "auto") -> Model:
    """By the names that a user gives."""
    return load_model(find_model(name_or_folder), choose_device(device))


def load_model(folder: Path, device: torch.device) -> Model:
    text, weights = model_files(folder)
    try:
        entry = json.loads(text)
        _check_format(folder, entry["format_version"])
        tensors = safetensors.torch.load(weights)
        description = Description.from_dict(entry)
        # On the meta device, a description that claims a huge network costs nothing.
        with torch.device("meta"):
            agents = [
                [QNetwork(region.agents, len(region.landmarks_mm)) for _ in region.agents.scales]
                for region in description.regions
            ]
            networks = [new_network(design) for design in description.networks]
        model = Model(
            description, agents, networks, sha256=model_sha256(text, weights), device=device
        )
        model.modules.load_state_dict(tensors, assign=True)
    except DAMAGE as error:
        cause = " ".join(str(error).split())[:200]
        raise ModelError(f"The model {folder} is damaged ({cause}). Copy it again.") from error
    on_device(model.modules.float(), device).eval()
    if device.type == "cpu":
        # Not bfloat16: with it, the rounding of a scan's header moves voxels of every contour.
        use_onednn(model.modules)
    return model


def save_model(folder: Path, model: Model) -> None:
    tensors = {name: _compact(each) for name, each in model.modules.state_dict().items()}
    with replacing(folder / WEIGHTS_FILE) as temporary:
        temporary.write_bytes(safetensors.torch.save(tensors))
    with replacing(folder / DESCRIPTION_FILE) as temporary:
        temporary.write_text(json.dumps(asdict(model.description), indent=1) + "\n", "utf-8")


def new_network(design: Design) -> nn.Module:
    if isinstance(design, ImportedDesign):
        return ImportedNetwork(design)
    return UNet(design) if design.kind == "unet" else DI2IN(design)


def _check_format(folder: Path, version: int) -> None:
    if not OLDEST_FORMAT_VERSION <= version <= FORMAT_VERSION:
        remedy = "Update AutoSegDose." if version > FORMAT_VERSION else "Train the model again."
        raise ModelError(
            f"{folder} has model format {version}, and this version reads formats "
            f"{OLDEST_FORMAT_VERSION} to {FORMAT_VERSION}. {remedy}"
        )


def _compact(tensor: torch.Tensor) -> torch.Tensor:
    """Kernels at half precision. Variances could overflow it, so vectors stay as they are."""
    return (tensor.half() if tensor.dim() > 1 else tensor).cpu().contiguous()
