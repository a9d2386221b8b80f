"""An output never overlaps an input, however either is named."""

import pytest

from equitok import EquitokError
from equitok.storage.overlap import refuse_overlap


@pytest.fixture(autouse=True)
def folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data/sub").mkdir(parents=True)
    (tmp_path / "link").symlink_to("data/sub")


@pytest.mark.parametrize(
    ("out", "given"),
    [
        ("data", "data/"),
        ("data/run", "data"),
        ("data", "data/sub/a.txt"),
        (".", "data"),
        ("link/run", "data"),
        ("data", "link/a.txt"),
        ("data/sub/../run", "data/run"),
        ("data", "data/*.txt"),
        ("data/run", "data/*"),
        ("data/run/deep", "d*"),
        ("data/run", "data/**/*.txt"),
        ("data/run", "data/{a,run}/x"),
        ("data/run", "data@v3"),
        ("s3://bucket/data/run", "s3a://bucket/data"),
        ("s3://bucket", "s3://bucket/data/*.txt"),
    ],
)
def test_an_overlap_is_refused(out, given):
    with pytest.raises(EquitokError, match="overlaps the input"):
        refuse_overlap(out, [None, ["a document"], given])


@pytest.mark.parametrize(
    ("out", "given"),
    [
        ("data2", "data"),
        ("data/run", "data/sub"),
        ("data/run", "data/*.txt"),
        ("run", "*.txt"),
        ("s3://bucket/data", "s3://other/data"),
        ("s3://bucket/data", "gs://bucket/data"),
    ],
)
def test_a_neighbour_is_no_overlap(out, given):
    refuse_overlap(out, [given])
