"""Dev, test and gold files: read like a corpus, and checked before it."""

import json
import os
import threading

import pytest

import equitok
import prose
import runs
from corpus_files import AWKWARD, FORMS, write
from equitok.evaluation import Text, read_gold
from equitok.evaluation.provenance import Provenance
from equitok.evaluation.texts import text_keys

GOLD = [["dog"], ["cat", "s"], ["un", "do"]]


@pytest.mark.parametrize("name", sorted({*FORMS, "delta"} - {"blank lines.txt"}))
def test_every_form_of_a_corpus_is_a_text(tmp_path, name):
    assert Text.read(write(tmp_path, name, AWKWARD)).lines == AWKWARD


def test_dev_text_in_any_form_steers_alike_and_no_other_reading_setting_reaches_it(tmp_path, s3):
    corpora = {lang: prose.lines(lang, 100) for lang in ("ar", "en")}
    dev = {lang: prose.lines(lang, 120)[100:] for lang in corpora}
    corpora["lg"] = write(tmp_path, "a.txt", ["one line, which reads alike under the settings below"])

    def train(name, paths, **settings):
        equitok.train(corpora, out=tmp_path / name, dev=paths, morphemes="off", vocab_size=420, **settings)
        return runs.tokenizer_files(tmp_path / name)

    expected = train("plain", {lang: write(tmp_path / lang, "a.txt", dev[lang]) for lang in dev})
    os.mkfifo(tmp_path / "pipe")
    content = FORMS["a.jsonl"](dev["ar"])
    threading.Thread(target=(tmp_path / "pipe").write_bytes, args=[content], daemon=True).start()
    paths = {"ar": tmp_path / "pipe", "en": s3.put("en/a.parquet", FORMS["a.parquet"](dev["en"])).replace("a.p", "*.p")}
    assert train("other", paths, format="text", encoding="cp1256", document="file") == expected
    assert train("unsteered", {}) != expected


def test_a_key_follows_the_documents_as_they_are_read(tmp_path):
    (tmp_path / "a.jsonl").write_text(json.dumps({"text": "a", "body": "b"}))
    assert text_keys({"x": tmp_path / "a.jsonl"}, "text") != text_keys({"x": tmp_path / "a.jsonl"}, "body")


def test_counted_words_are_repeated(tmp_path):
    (tmp_path / "a.txt").write_text("cat\t2\ndog\t1\n")
    assert Text.read(tmp_path / "a.txt").lines == ["cat", "cat", "dog"]


@pytest.mark.parametrize(
    ("setting", "content", "message"),
    [
        ("test", b'{"text": "a"}\n{"text": \n{"text": "b"}\n', r"bad:2: broken JSON"),
        ("test", "é\n".encode("cp1252"), "not UTF-8.*save it as UTF-8"),
        ("test", b"\n", "no text"),
        ("dev", b'{"body": "a"}\n', "no field 'text'"),
        ("gold", b"cats\tcat s\ndogs\tdog\n", "line 2"),
        ("gold", b"dogs\tdog z\ncats\tcat s\n", "line 1"),
        ("truth", b"\n", "empty"),
        ("baselines", b"{}", "bad"),
    ],
)
@pytest.mark.parametrize("lang", ["en", None])
def test_a_bad_side_file_is_refused_before_the_corpus_is_read(tmp_path, setting, content, message, lang):
    (path := tmp_path / "bad").write_bytes(content)
    value = {"truth": path, "baselines": [str(path)]}.get(setting, {"en": path})
    corpus = iter(["unread"])
    with pytest.raises(equitok.EquitokError, match=message):
        equitok.train({lang: corpus}, "plain", tmp_path / "run", vocab_size=300, **{setting: value})
    assert list(corpus) == ["unread"]


@pytest.mark.parametrize(
    "content",
    [
        "word\tmorphemes\ndog\tdog\ncats\tcat s\nundo\tun do\n",
        "dog,dog\ncats,cat s\nundo,un do\n",
        'Gold set;;\n;;\nWort;Zerlegung;Notiz\n"dog";"dog";\ncats;cat s;"a; b"\n\nundo;un do;\n;;\n',
        "id, segmentation, word\n1, dog, dog\n2, cat s, cats\n3, un do, undo\n",
    ],
)
def test_gold_may_have_a_header_and_be_csv(tmp_path, content):
    (tmp_path / "gold").write_text(content, encoding="utf-8-sig")
    assert read_gold(tmp_path / "gold") == GOLD


def test_text_is_trained_if_the_corpus_took_in_its_file(tmp_path):
    for name in ("in/a.txt", "in/x/y/b.txt", "in/x/c.md", "in/README", "d.txt"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("a")
    (tmp_path / "link").symlink_to(tmp_path / "in/x/y/b.txt")

    def trained(corpus):
        provenance = Provenance([f"{tmp_path}/{corpus}"], [])
        names = ("in/a.txt", "in/x/y/b.txt", "link", "in/x/c.md", "in/README", "d.txt", "in/x/*/b*")
        return [name for name in names if provenance.role(f"{tmp_path}/{name}", ["a"]) == "trained"]

    assert trained("in/**/*.txt") == ["in/a.txt", "in/x/y/b.txt", "link", "in/x/*/b*"]
    assert trained("i*/x") == ["in/x/y/b.txt", "link", "in/x/c.md", "in/x/*/b*"]
    assert "in/README" not in trained("in")
