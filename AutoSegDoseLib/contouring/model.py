"""A model folder: `model.json` and `weights.safetensors`. Neither can hold code."""

import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path

import safetensors.torch
import torch
from torch import nn

from ..core.errors import ModelError
from ..io.files import replacing
from .description import FORMAT_VERSION, Description, Region
from .di2in import DI2IN
from .q_network import QNetwork

STARTER_MODEL = Path(__file__).parent / "starter"
DESCRIPTION_FILE, WEIGHTS_FILE = "model.json", "weights.safetensors"


class RegionNetworks(nn.Module):
    def __init__(self, agents: list[QNetwork], di2in: DI2IN) -> None:
        super().__init__()
        self.agents = nn.ModuleList(agents)  # one for each scale, coarsest first
        self.di2in = di2in


@dataclass(frozen=True)
class Model:
    description: Description
    networks: list[RegionNetworks]
    """In the order of the description's regions."""
    sha256: str
    device: torch.device


def load_model(folder: Path, device: torch.device) -> Model:
    try:
        text, weights = ((folder / name).read_bytes() for name in (DESCRIPTION_FILE, WEIGHTS_FILE))
    except OSError as error:
        raise ModelError(
            f"{folder} is not a model. Give a folder with {DESCRIPTION_FILE} and {WEIGHTS_FILE}."
        ) from error
    try:
        entry = json.loads(text)
        if entry["format_version"] != FORMAT_VERSION:
            raise ModelError(
                f"{folder} has model format {entry['format_version']}, and this version reads "
                f"format {FORMAT_VERSION}. Update AutoSegDose."
            )
        description = Description.from_dict(entry)
        # On the meta device, a description that claims a huge network costs nothing.
        with torch.device("meta"):
            networks = [_untrained(region) for region in description.regions]
        nn.ModuleList(networks).load_state_dict(safetensors.torch.load(weights), assign=True)
    except (ValueError, KeyError, TypeError, RuntimeError, safetensors.SafetensorError) as error:
        cause = " ".join(str(error).split())[:200]
        raise ModelError(f"The model {folder} is damaged ({cause}). Copy it again.") from error
    for each in networks:
        each.float().to(device, memory_format=torch.channels_last_3d).eval()  # type: ignore[call-overload]
    return Model(description, networks, hashlib.sha256(text + weights).hexdigest(), device)


def save_model(folder: Path, description: Description, networks: list[RegionNetworks]) -> None:
    tensors = {name: _compact(t) for name, t in nn.ModuleList(networks).state_dict().items()}
    with replacing(folder / WEIGHTS_FILE) as temporary:
        temporary.write_bytes(safetensors.torch.save(tensors))
    with replacing(folder / DESCRIPTION_FILE) as temporary:
        temporary.write_text(json.dumps(asdict(description), indent=1) + "\n", encoding="utf-8")


def _untrained(region: Region) -> RegionNetworks:
    agents = [QNetwork(region.agents, len(region.landmarks_mm)) for _ in region.agents.scales]
    return RegionNetworks(agents, DI2IN(region.network, len(region.organs)))


def _compact(tensor: torch.Tensor) -> torch.Tensor:
    """Kernels at half precision. Variances could overflow it, so vectors stay as they are."""
    return (tensor.half() if tensor.dim() > 1 else tensor).cpu().contiguous()
