"""A model made of imported nnU-Nets, with another model's landmark agents where they help."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from ..core.anatomy.organs import EXTERNAL
from ..core.errors import ModelError, printable
from ..core.options import NamePairs
from ..core.progress import Progress
from .description import Description, OrganDescription
from .label_names import about_lacking_lobes, given_organs, labels_by_organ
from .model import Model
from .networks.imported import ImportedNetwork
from .nnunet_results import opened_results, read_results

OPEN_ENDED = (EXTERNAL, "Skin", "SpinalCord", "SpinalCanal", "Bag_Bowel")
"""That a scan cuts these off is no fault."""


@dataclass(frozen=True, kw_only=True)
class Imported:
    networks: list[ImportedNetwork]
    labels: dict[str, list[str]]
    """The labels that make up each organ."""
    warnings: list[str]


def read_networks(
    sources: list[Path],
    *,
    given_labels: NamePairs,
    folds: tuple[str, ...],
    orientation: str | None,
    of_totalsegmentator: bool = False,
    progress: Progress,
) -> Imported:
    """From results folders or zip archives, each with organs of its own."""
    chosen = given_organs(given_labels)
    networks = []
    labels: dict[str, list[str]] = {}
    for index, source in enumerate(sources):
        progress(index / len(sources), f"Reading {source.name}")
        with opened_results(source) as folder:
            network, own = read_results(
                folder,
                partial(labels_by_organ, given=chosen),
                folds=folds,
                orientation=orientation,
                of_totalsegmentator=of_totalsegmentator,
            )
        if twice := sorted(own.keys() & labels.keys()):
            raise ModelError(
                f"Two of the models draw {', '.join(twice)}. Import them one by one, and name "
                "both when you contour."
            )
        networks.append(network)
        labels |= own
    warnings = [
        f"`labels` names '{label}', which is no label of the model."
        for label, organ in chosen.items()
        if label not in labels.get(organ, [])
    ]
    warnings += about_lacking_lobes(labels)
    return Imported(networks=networks, labels=labels, warnings=warnings)


def behind_agents(imported: Imported, guide: Model, *, name: str, credit: str) -> Model:
    """With those regions of `guide` that have the landmarks of an imported organ.

    The guide's other organs lend nothing, because their extent is a matter of definition.
    """
    definitions = {
        organ: printable(f"The imported model's {', '.join(labels)}.")
        for organ, labels in imported.labels.items()
    }
    regions, agents = [], []
    for region, own_agents in zip(guide.description.regions, guide.agents, strict=True):
        organs = [
            replace(organ, definition=definitions.pop(organ.name), in_pieces=True)
            for organ in region.organs
            if organ.name in definitions and organ.centre_mm is None
        ]
        if organs:
            regions.append(replace(region, organs=organs))
            agents.append(own_agents)
    description = Description(
        name,
        regions,
        networks=[network.design for network in imported.networks],
        training={"imported": credit, "agents": guide.description.training["scans"]},
        unplaced=[
            OrganDescription(organ, definition, open_ended=organ in OPEN_ENDED, in_pieces=True)
            for organ, definition in definitions.items()
        ],
    )
    return Model(description, agents, networks=[*imported.networks])
