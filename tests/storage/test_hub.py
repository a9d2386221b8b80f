"""Datasets on the Hugging Face hub are read in place."""

import pickle
import socket

import huggingface_hub.constants  # noqa: F401 (it reads HF_ENDPOINT once, and must not keep the mock's)
import pytest

from corpus_files import AWKWARD, FORMS, sources, texts
from equitok import EquitokError, reading
from equitok.settings import Settings
from equitok.storage.folder import open_folder
from mock_hub import DATASET, TOKEN, serve_hub

ROOT = f"hf://datasets/{DATASET}"
FILES = {f"data/amh/train/{name}": FORMS[name](AWKWARD) for name in ("a.parquet", "a.jsonl", "a.txt.gz")}
FILES |= {"README.md": b"About", "data/lug/a b.txt": b"Luganda"}
DOCUMENTS = [f"{text}\n" for text in AWKWARD]


@pytest.fixture
def hub(request, monkeypatch):
    with serve_hub(FILES, getattr(request, "param", 0)) as (url, fetched):

        def only_the_mock(host, port, *rest, resolve=socket.getaddrinfo, **options):
            assert f"http://{host}:{port}" == url
            return resolve(host, port, *rest, **options)

        monkeypatch.setattr(socket, "getaddrinfo", only_the_mock)
        monkeypatch.setenv("HF_ENDPOINT", url)
        monkeypatch.setenv("HF_TOKEN", TOKEN)
        yield fetched


@pytest.mark.parametrize("hub", [0, 2], indirect=True, ids=["steady", "answers break off"])
def test_a_dataset_a_folder_a_glob_and_a_file_are_read(hub):
    assert texts(ROOT) == [*DOCUMENTS * 3, "Luganda\n"]
    assert texts(f"{ROOT}/data/amh", partitions=20) == DOCUMENTS * 3
    assert texts(f"{ROOT}/data/*/train/*.parquet") == texts(f"{ROOT}@main/data/amh/train/a.jsonl") == DOCUMENTS


def test_planning_opens_one_file_and_a_split_carries_the_endpoint_and_the_login(hub, monkeypatch):
    splits = pickle.dumps(reading.splits(sources(f"{ROOT}/data/amh"), Settings()))
    assert len(set(hub)) == 1
    monkeypatch.delenv("HF_ENDPOINT")
    monkeypatch.setenv("HF_TOKEN", "another")
    assert sum(len(batch) for split in pickle.loads(splits) for batch in split.read()) == 3 * len(AWKWARD)


def test_mistakes_are_named(hub):
    with pytest.raises(FileNotFoundError, match=f"No such file or folder: {ROOT}/data/zul"):
        sources(f"{ROOT}/data/zul")
    with pytest.raises(EquitokError, match="hf auth login"):
        sources("hf://datasets/owner/private")
    with pytest.raises(EquitokError, match="can only read there"), open_folder(f"{ROOT}/run"):
        pass


def test_a_push_changes_a_files_fingerprint_and_stops_a_read_that_was_planned_before(hub, monkeypatch):
    name = "data/lug/a b.txt"
    before = sources(f"{ROOT}/{name}")
    monkeypatch.setitem(FILES, name, b"Luganna")
    assert sources(f"{ROOT}/{name}")[0].fingerprint() != before[0].fingerprint()
    monkeypatch.setitem(FILES, name, b"Luganda, and more")
    with pytest.raises(EquitokError, match="changed since it was listed"):
        list(reading.splits(before, Settings())[0].read())
