"""`models list` and `models remove`."""

from ..io.model_folders import delete_model, entry_of, installed_models
from .record import Record, stamped


def list_models() -> Record:
    entries = [entry_of(name, folder) for name, folder in installed_models().items()]
    models = {
        each.name: {"network": each.network, "organs": each.organs, "folder": str(each.folder)}
        for each in entries
    }
    return stamped({"models": models, "warnings": []})


def remove_model(name: str) -> Record:
    delete_model(name)
    return stamped({"removed": name, "warnings": []})
