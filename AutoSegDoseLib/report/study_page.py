"""A study as one page that needs no other file."""

from collections.abc import Callable, Iterator
from importlib import metadata
from pathlib import Path

from ..cohort.matching import OURS
from ..cohort.summary import changed_verdicts, lowest_dsc
from ..core.settings_file import read_toml
from . import study_figures
from .geometry_tables import geometry_table
from .impact_tables import impact_tables
from .page import Part, write_page
from .study_tables import DOSES, dose_tables, organ_tables, overview_tables
from .tables import Chapter, Picture, Record, Table

ReadPictures = Callable[[str], dict[str, list[Record]]]
"""Takes a case, and gives its pictures for each source."""

METHODS = Path(__file__).with_name("study_methods.toml")
LIBRARIES = ("numpy", "scipy", "pydicom", "torch")


def write_study_page(path: Path, record: Record, pictures_of: ReadPictures) -> None:
    versions = {
        each.name: each.version for name in LIBRARIES for each in metadata.distributions(name=name)
    }
    shown = record | {"settings": record["settings"] | versions}
    write_page(path, "Cohort study", _parts(record, pictures_of), shown)


def _parts(record: Record, pictures_of: ReadPictures) -> Iterator[Part]:
    """One at a time, so that a large cohort's pictures are never all in memory."""
    yield from overview_tables(record)
    for source, of in record["summary"]["sources"].items():
        results = {
            name: case["sources"][source]
            for name, case in record["cases"].items()
            if case["sources"].get(source, {}).get("geometry")
        }
        if results:
            yield Chapter(
                f"Source: {source}"
                + (f", the model {record['settings']['model']}" if source == OURS else ""),
                f"{of['cases']} cases compared; {of['failed_cases']} left out as failures.",
            )
            yield from _of_source(source, of, results, pictures_of)
    for name, case in record["cases"].items():
        for source, result in case["sources"].items():
            if result["geometry"]:
                yield Chapter(f"{name}, source: {source}", anchor=name)
                yield from _of_case(result, [Picture(**each) for each in pictures_of(name)[source]])
    yield Chapter("Methods")
    yield Table("", ["Part", "Method"], list(map(list, read_toml(METHODS).items())), 2)


def _of_source(
    source: str, of: Record, results: dict[str, Record], pictures_of: ReadPictures
) -> Iterator[Part]:
    for name in of["to_look_at"]:
        dsc = lowest_dsc(results[name])
        changed = changed_verdicts(results[name])
        has_dose = any(results[name][kind] for kind in DOSES)
        note = f"Lowest DSC {dsc:.3f}." + f" Limits whose verdict changes: {changed}." * has_dose
        for picture in pictures_of(name)[source][:1]:
            yield Picture(
                f"Needs a look: {name}", picture["data_url"], f"{note} {picture['note']}", link=name
            )
    yield from study_figures.geometry_pictures(list(results.values()))
    yield from organ_tables(of)
    for kind, title in DOSES.items():
        if records := [each[kind] for each in results.values() if each[kind]]:
            yield study_figures.difference_picture(records, title)
            yield from dose_tables(of, kind)
            if kind == "replanned":
                yield study_figures.gamma_picture(records)


def _of_case(result: Record, pictures: list[Picture]) -> Iterator[Part]:
    yield from pictures[:1]
    yield geometry_table(result)
    warnings = list(result["warnings"])
    for record in filter(None, (result[kind] for kind in DOSES)):
        yield from impact_tables(record)[:-3]
        warnings += record["warnings"]
    yield from pictures[1:]
    yield Table("Warnings", ["Warning"], [[each] for each in dict.fromkeys(warnings)])
