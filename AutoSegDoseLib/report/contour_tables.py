"""The records of `contour` and `review` as tables of text."""

from .tables import Record, Table, fixed


def volume_tables(parts: Record) -> list[Table]:
    rows = [[name, part["status"], fixed(part["volume_cc"], 1)] for name, part in parts.items()]
    return [Table("", ["Structure", "Status", "Volume (cc)"], rows, 2)]


def patients_tables(record: Record) -> list[Table]:
    rows = [
        [
            name,
            case["status"],
            case["cause"]
            or ", ".join(o for o, each in case["organs"].items() if each["volume_cc"]),
        ]
        for name, case in record["cases"].items()
    ]
    return [Table("", ["Case", "Status", "Organs, or the cause"], rows, 3)]


def review_tables(record: Record) -> list[Table]:
    rows = [
        [n, each["organ"], str(len(each["warnings"]))] for n, each in record["structures"].items()
    ]
    return [
        Table(
            "",
            ["Structure", "As", "Warnings"],
            rows,
            2,
            "No warning is no proof that a contour is right.",
        )
    ]
