import pytest

from AutoSegDoseLib.core.errors import Cancelled, OutputError
from AutoSegDoseLib.io.output_folder import results_in


def run(folder, **files):
    with results_in(folder, ["a", "b"]) as scratch:
        for name, text in files.items():
            (scratch / name).write_text(text)


def test_a_second_run_leaves_nothing_of_the_first(tmp_path):
    run(tmp_path, a="first", b="first")
    run(tmp_path, a="second")
    assert (tmp_path / "a").read_text() == "second"
    assert not (tmp_path / "b").exists()


def test_an_edited_result_is_never_replaced(tmp_path):
    run(tmp_path, a="first")
    (tmp_path / "a").write_text("corrected")
    with pytest.raises(OutputError, match="not an unedited result"):
        run(tmp_path, a="second")
    assert (tmp_path / "a").read_text() == "corrected"


def test_a_stopped_run_changes_nothing(tmp_path):
    run(tmp_path, a="first")
    before = sorted(tmp_path.iterdir())
    with pytest.raises(Cancelled), results_in(tmp_path, ["a"]) as scratch:
        (scratch / "a").write_text("half")
        raise Cancelled
    assert sorted(tmp_path.iterdir()) == before
    assert (tmp_path / "a").read_text() == "first"


def test_a_file_in_place_of_the_folder_is_refused(tmp_path):
    (tmp_path / "out").touch()
    with pytest.raises(OutputError, match="cannot be written"):
        run(tmp_path / "out", a="first")
