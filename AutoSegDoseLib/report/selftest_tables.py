"""The record of `selftest` as a table of text."""

from .tables import Record, Table, fixed


def selftest_tables(record: Record) -> list[Table]:
    checks = record["checks"]
    rows = [
        [
            *(check[key] for key in ("case", "figure", "formula")),
            "pass" if check["passed"] else "fail",
            *(fixed(check[key], 4) for key in ("expected", "measured", "tolerance")),
        ]
        for check in checks
    ]
    headings = ["Case", "Figure", "Formula", "Verdict", "Expected", "Measured", "Tolerance"]
    title = f"{sum(check['passed'] for check in checks)} of {len(checks)} checks pass"
    return [Table(title, headings, rows, 4)]
