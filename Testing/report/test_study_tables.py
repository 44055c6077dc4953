from AutoSegDoseLib.cohort.summary import summarise_cohort
from AutoSegDoseLib.report.study_tables import COLUMNS, organ_tables


def test_an_organ_s_table_has_each_metric_s_mean_and_sd_beside_the_published_value():
    def case(value):
        geometry = {"Bladder": dict.fromkeys(COLUMNS, value)}
        result = {"geometry": geometry, "clinical": None, "replanned": None, "failures": []}
        return {"status": "ok", "sources": {"ours": result}}

    summary = summarise_cohort({"a": case(0.7), "b": case(0.8), "c": case(0.9)})
    (table,) = organ_tables(summary["sources"]["ours"])
    rows = {row[0]: row[1:5] for row in table.rows}
    assert len(table.rows) == len(COLUMNS)
    assert rows["DSC"] == ["U-Net paper: 0.97 (0.01); DI2IN paper: 0.88", "3", "0", "0.800 (0.100)"]
