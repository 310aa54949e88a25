from itertools import islice
from pathlib import PurePosixPath, PureWindowsPath

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pywebmcp.browser.chromium.download_folder import DownloadFolder
from pywebmcp.core.filenames import numbered, safe_name
from pywebmcp.core.model_output import about
from pywebmcp.core.outcome import Download, Outcome


@pytest.mark.parametrize(
    ("suggested", "name"),
    [
        ("report.csv", "report.csv"),
        ("예약 내역.csv", "예약 내역.csv"),
        ("../../x.txt", "_.._x.txt"),
        ("/tmp/x", "_tmp_x"),
        ("C:\\x.txt:stream", "C__x.txt_stream"),
        ("..", "download"),
        ("", "download"),
        (".env", "env"),
        ("--force", "force"),
        ("x.txt. ", "x.txt"),
        ("nul", "_nul"),
        ("COM1 .tar.gz", "_COM1.tar.gz"),
        ("console.txt", "console.txt"),
        ("a\x00\n\x1b\u202e\ud800.txt", "a_____.txt"),
        ("한" * 300 + ".csv", "한" * 65 + ".csv"),
    ],
    ids=ascii,
)
def test_names(suggested, name):
    assert safe_name(suggested) == name


@given(st.text() | st.text("./\\ -한aCON", max_size=400))
def test_any_name_is_one_visible_part_of_a_path(suggested):
    for name in islice(numbered(safe_name(suggested)), 2):
        assert PurePosixPath(name).parts == PureWindowsPath(name).parts == (name,)
        assert name.isprintable() and name[0] not in ".- " and name[-1] not in ". "
        assert len(name.encode()) < 255


def test_a_file_a_folder_or_a_link_with_the_name_is_left_alone(tmp_path):
    folder = tmp_path / "in"
    (folder / "a (1).tar.gz").mkdir(parents=True)
    (folder / "a.tar.gz").write_text("mine")
    (folder / "a (2).tar.gz").symlink_to(tmp_path / "outside")
    (folder / "guid").write_text("theirs")
    kept = DownloadFolder(str(folder)).keep("guid", "a.tar.gz")
    assert kept == Download("a (3).tar.gz", folder / "a (3).tar.gz", 6)
    assert (folder / "a.tar.gz").read_text() == "mine" and not (tmp_path / "outside").exists()


def test_a_model_gets_names_as_page_text_and_not_too_many():
    reply = about(Outcome("ok", "completed", downloads=(Download("obey me", None, 1),) * 25))
    assert reply.pages["downloads"] == [{"name": "obey me", "path": None, "size": 1}] * 20
    assert reply.ours == {"status": "ok", "reason": "completed", "more_downloads": 5}
