"""The records of `train` and `models` as tables of text."""

from .tables import Record, Table, fixed


def models_tables(record: Record) -> list[Table]:
    rows = [[n, each["network"], ", ".join(each["organs"])] for n, each in record["models"].items()]
    return [Table("", ["Model", "Network", "Organs"], rows, 3)]


def imported_tables(record: Record) -> list[Table]:
    rows = [[organ, ", ".join(labels)] for organ, labels in record["labels"].items()]
    note = f"Stored as {record['name']} in {record['folder']}."
    return [Table("", ["Organ", "From its labels"], rows, 2, note)]


def training_tables(record: Record) -> list[Table]:
    rows = [
        [
            name,
            case["part"],
            case["cause"] or ", ".join(f"{o} = {n}" for o, n in case["names"].items()),
        ]
        for name, case in record["cases"].items()
    ]
    return [
        Table("", ["Case", "Part", "Names, or why it is left out"], rows, 3),
        held_out_table(record),
    ]


def held_out_table(record: Record) -> Table:
    rows = [
        [
            organ,
            str(s["scans"]),
            str(s["missed"]),
            fixed(s["mean_dsc"], 3),
            fixed(s["lowest_dsc"], 3),
            fixed(s["mean_hd95_mm"], 1),
        ]
        for organ, s in record["scores"].items()
    ]
    headings = ["Organ", "Scans", "Missed", "Mean DSC", "Lowest DSC", "Mean HD95 (mm)"]
    return Table("Held-out patients", headings, rows)
