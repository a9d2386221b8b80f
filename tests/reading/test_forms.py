"""Every form of the same documents reads alike, however it is cut into blocks and splits."""

import csv
import json
import re

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import write_deltalake
from hypothesis import given, settings
from hypothesis import strategies as st
from pyarrow import feather

import equitok
import prose
from corpus_files import AWKWARD, FORMS, as_jsonl, as_rows, records, sources, texts, to_tokenize, write
from equitok import reading
from equitok.reading import blocks
from equitok.settings import Settings
from runs import tokenizer_files

EXPECTED = [f"{document}\n" for document in AWKWARD]


@pytest.mark.parametrize("name", [*FORMS, "delta"])
def test_every_form_gives_the_same_documents(tmp_path, name):
    assert texts(write(tmp_path, name, AWKWARD)) == EXPECTED


@pytest.mark.parametrize("name", FORMS)
def test_blocks_and_splits_change_nothing(tmp_path, monkeypatch, name):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 4099)
    assert texts(write(tmp_path, name, AWKWARD * 600), partitions=7) == EXPECTED * 600


def test_every_form_trains_the_same_tokenizer(tmp_path):
    documents, results = prose.lines("ar", 200) + AWKWARD, []
    for name in ("a.txt", "A.JSONL.GZ", "pretty.json", "titled.csv", "a.parquet", "delta"):
        equitok.train({"ar": write(tmp_path, name, documents)}, "plain", tmp_path / f"{name} run", vocab_size=400)
        results.append(tokenizer_files(tmp_path / f"{name} run"))
    assert all(result == results[0] for result in results)


@pytest.mark.parametrize("name", ["a.txt", "a.jsonl", "a.parquet"])
def test_a_large_file_is_divided(tmp_path, name):
    found = sources(write(tmp_path, name, prose.lines("en", 8000)))
    assert len(reading.splits(found, Settings(partitions=4))) >= 4


@settings(max_examples=60)
@given(st.text("ab \r\n\ufeffé", max_size=40), st.integers(1, 40))
def test_lines_are_those_of_a_regex_at_any_number_of_partitions(tmp_path, content, partitions):
    (tmp_path / "a.txt").write_bytes(content.encode())
    lines = [line.lstrip("\ufeff") for line in re.findall(r"([^\r\n]*)(?:\r\n|\r|\n|(?<=[^\r\n])\Z)", content)]
    expected = [f"{line}\n" if line.strip() else "" for line in lines[: len(content.splitlines())]]
    assert [record["text"] for record in records(tmp_path / "a.txt", partitions=partitions)] == expected


@settings(max_examples=40)
@given(st.lists(st.text(st.sampled_from('a ,"\t\r\n\\{}[é😀\0')).map("x".__add__), min_size=1, max_size=5))
def test_documents_of_several_lines_survive_json_and_csv(tmp_path, documents):
    forms = {
        "a.jsonl": as_jsonl(documents),
        "a.json": json.dumps([{"text": text} for text in documents], ensure_ascii=False),
        "a.csv": as_rows(documents),
        "a.tsv": as_rows(documents, delimiter="\t"),
        "quoted.csv": as_rows(documents, quoting=csv.QUOTE_ALL),
    }
    for name, content in forms.items():
        (tmp_path / name).write_bytes(content.encode())
        assert texts(tmp_path / name) == [text.removesuffix("\n") + "\n" for text in documents]


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_paragraphs_and_whole_files_are_documents_by_setting(tmp_path, newline):
    (tmp_path / "a.txt").write_bytes("a\nb\n\n \n\nc".replace("\n", newline).encode("utf-8-sig"))
    assert texts(tmp_path / "a.txt", document="paragraph", partitions=3) == ["a\nb\n", "c\n"]
    assert texts(tmp_path / "a.txt", document="file", partitions=3) == ["a\nb\n\n \n\nc\n"]


CODE = "x\t1\n\n\ty\t2\n"


@pytest.mark.parametrize(
    ("name", "lang", "content"),
    [
        ("a.txt", "code-python", CODE),
        ("a.py", "python", CODE),
        ("Makefile", "en", CODE),
        ("run", "shell", "#!/bin/sh\nls\n"),
        ("a.cs", "csharp", "class A {\n    int x;\n}\n"),
        ("sizes.json", "code", '{"a": 1}\n'),
        ("build.sh", "shell", "set -e\ncd build\n\nmake install\necho done\n"),
        ("flow.yaml", "config", '{"a": 1,\n "text": "b"}\n'),
        ("eslintrc", "code", '{\n  "root": true\n}\n'),
        ("package.json", "code", '{\n  "name": "a"\n}\n'),
    ],
)
def test_a_source_file_is_one_document_in_every_command(tmp_path, name, lang, content):
    (tmp_path / name).write_text(content)
    assert texts(tmp_path / name, lang=lang, partitions=3) == [content]
    assert [record["text"] for record in to_tokenize(tmp_path / name, lang)] == [content]


@pytest.mark.parametrize("name", ["train.cs", "train.pl", "a.txt"])
def test_prose_with_a_language_code_as_its_extension_is_read_by_lines(tmp_path, name):
    (tmp_path / name).write_text("Dobrý den.\nJak se máte?\n")
    assert texts(tmp_path / name, lang="codex") == ["Dobrý den.\n", "Jak se máte?\n"]


def warc(kind, body):
    return b"WARC/1.0\r\nWARC-Type: %s\r\nContent-Length: %d\r\n\r\n%s\r\n\r\n" % (kind, len(body), body)


def test_a_wet_file_gives_its_pages_without_the_headers(tmp_path):
    pages = ["كتب\n\nالولد\n", "WARC/1.0\r\nContent-Length: 3\r\n\r\nquoted\n"]
    content = warc(b"warcinfo", b"format: WARC") + b"".join(warc(b"conversion", page.encode()) for page in pages)
    (tmp_path / "a").write_bytes(content)
    assert texts(tmp_path / "a", partitions=3) == pages
    for bad, message in ((content[:-9], "cut short"), (warc(b"response", b"<html>"), "WET files")):
        (tmp_path / "a").write_bytes(bad)
        with pytest.raises(equitok.EquitokError, match=message):
            records(tmp_path / "a")


def test_tsv_written_without_quoting_keeps_its_quotes(tmp_path):
    documents = ['"Open, he said', 'a 5" nail', '"whole"', 'shut"']
    (tmp_path / "a.tsv").write_text("id\ttext\n" + "".join(f"1\t{text}\n" for text in documents))
    assert texts(tmp_path / "a.tsv") == [f"{text}\n" for text in documents]


def test_a_setting_overrides_the_detected_format(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"text": "a"}\n')
    (tmp_path / "b.txt").write_text("text\nb\n")
    assert texts(tmp_path / "a.jsonl", format="text") == ['{"text": "a"}\n']
    (tmp_path / "c.sql").write_text("a\nb\n")
    assert texts(tmp_path / "c.sql", format="text") == ["a\n", "b\n"]
    assert texts(tmp_path / "b.txt") == ["text\n", "b\n"]
    assert texts(tmp_path / "b.txt", format="csv") == ["b\n"]


def test_the_text_field_may_be_nested(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"body": "no", "meta": {"body": "a"}}\n{"meta.body": "b"}\n')
    assert texts(tmp_path / "a.jsonl", text_field="meta.body") == ["a\n", "b\n"]


def saved_rows(path, rows):
    if path.suffix == ".jsonl":
        path.write_text("\n".join(map(json.dumps, rows)))
    elif path.suffix == ".arrow":
        feather.write_feather(pa.Table.from_pylist(rows), path)
    else:
        pq.write_table(pa.Table.from_pylist(rows), path)
    return path


@pytest.mark.parametrize("name", ["a.jsonl", "a.parquet", "a.arrow"])
def test_nested_fields_are_the_same_in_every_format(tmp_path, name):
    rows = [{"id": 1, "a": {"b": {"Body": "x"}, "lang": "en"}}, {"id": 2, "a": None}] * 2
    found = records(saved_rows(tmp_path / name, rows), lang=None, text_field="a.b.body", lang_field="a.lang")
    assert [(record["lang"], record["text"]) for record in found] == [("en", "x\n"), ("", None)] * 2


@pytest.mark.parametrize("write_table", [pq.write_table, lambda table, path: write_deltalake(path, table)])
def test_a_key_of_a_map_and_a_field_of_a_dotted_column_are_nested_fields(tmp_path, write_table):
    pairs = pa.array([[("de", "nein"), ("en", "yes")], [("de", "nur")]], pa.map_(pa.string(), pa.string()))
    write_table(pa.table({"translation": pairs, "a.x": [{"c": "one"}, {"c": "two"}]}), path := tmp_path / "table")
    assert [record["text"] for record in records(path, text_field="translation.en")] == ["yes\n", None]
    with pytest.raises(equitok.EquitokError, match="no field"):
        records(path, text_field="translation.*")
    assert texts(path, text_field="a.x.c") == ["one\n", "two\n"]


@pytest.mark.parametrize("name", ["a.lua", "a.f95", "BUILD", "Gemfile", "Dockerfile.dev", "run.sh"])
def test_rarer_kinds_of_source_code_keep_their_lines(tmp_path, name):
    (tmp_path / name).write_text(content := "mkdir out\n\nmake all\n")
    assert texts(tmp_path / name, lang="lua") == [content]


def test_greek_questions_are_no_code(tmp_path):
    (tmp_path / "train.el").write_text("Τι κάνεις;\nΠού είσαι;\n")
    assert len(texts(tmp_path / "train.el", lang="el")) == 2


def test_unused_parquet_columns_are_not_read(tmp_path):
    path = saved_rows(tmp_path / "a.parquet", [{"junk": "x", "meta": {"junk": "y", "body": "a"}}])
    group, content = pq.read_metadata(path).row_group(0), bytearray(path.read_bytes())
    for chunk in map(group.column, (0, 1)):
        start = chunk.dictionary_page_offset
        content[start + 1 : start + chunk.total_compressed_size] = b"\xff" * (chunk.total_compressed_size - 1)
    path.write_bytes(content)
    assert texts(path, text_field="meta.body") == ["a\n"]
    with pytest.raises(equitok.EquitokError, match="damaged"):
        texts(path, text_field="meta.junk")


@pytest.mark.parametrize("name", ["a.jsonl", "a.parquet", "a.arrow"])
@pytest.mark.parametrize("field", ["messages", "conversation"])
def test_a_chat_gives_its_text_to_training_and_its_messages_to_tokenizing(tmp_path, name, field):
    call = {"role": "assistant", "content": None, "tool_calls": [{"function": {"name": "f", "arguments": {"n": 2}}}]}
    chats = [
        {"messages": [{"role": "user", "content": "Hi"}, call], "tools": [{"name": "f"}]},
        {"messages": [{"role": "user", "content": "é"}]},
        {"messages": [{"content": "no role"}]},
    ]
    path = saved_rows(tmp_path / name, [{field: chat["messages"], "tools": chat.get("tools")} for chat in chats])
    options = {} if field == "messages" else {"text_field": field}
    found = records(path, **options)
    assert [record["text"] for record in found] == ['Hi\n{"name": "f", "arguments": {"n": 2}}\n', "é\n", None]
    assert "'role'" in found[2]["reason"]
    assert [json.loads(record["chat"] or "0") for record in to_tokenize(path, **options)] == [*chats[:2], 0]


def test_chats_and_documents_may_share_a_file(tmp_path):
    messages = [{"role": "user", "content": [{"type": "text", "text": "b"}]}]
    found = to_tokenize(saved_rows(tmp_path / "a.jsonl", [{"text": "a"}, {"messages": messages}]))
    assert [(record["text"], bool(record["chat"])) for record in found] == [("a", False), ("b", True)]


@pytest.mark.parametrize("kind", [pa.string(), pa.large_string(), pa.binary(), pa.dictionary(pa.int8(), pa.string())])
def test_columns_of_any_string_type_may_hold_nulls(tmp_path, kind):
    pq.write_table(pa.table({"text": pa.array(["a", None, "", "b\n"]).cast(kind)}), tmp_path / "a.parquet")
    found = records(tmp_path / "a.parquet")
    assert [record["text"] for record in found] == ["a\n", None, "", "b\n"]
    assert (found[1]["source"], found[1]["reason"]) == (f"{tmp_path}/a.parquet, row 2", "'text' is null")


@pytest.mark.parametrize("name", ["a.jsonl", "a.csv", "a.parquet", "partitioned", "delta"])
def test_a_table_gives_each_row_its_language(tmp_path, name):
    table, path = pa.table({"lang": ["ar", "en", None], "text": ["a", "b", "c"]}), tmp_path / name
    {
        "a.jsonl": lambda: path.write_text("\n".join(map(json.dumps, table.to_pylist()))),
        "a.csv": lambda: path.write_text("lang,text\nar,a\nen,b\n,c\n"),
        "a.parquet": lambda: pq.write_table(table, path),
        "partitioned": lambda: pq.write_to_dataset(table, path, partition_cols=["lang"]),
        "delta": lambda: write_deltalake(path, table, partition_by=["lang"]),
    }[name]()
    assert {r["lang"]: r["text"] for r in records(path, lang=None)} == {"ar": "a\n", "en": "b\n", "": None}


def test_delta_is_read_at_a_version(tmp_path):
    for text in ("old", "new"):
        write_deltalake(tmp_path / "t", pa.table({"text": [text]}), mode="overwrite")
    assert (texts(tmp_path / "t"), texts(f"{tmp_path}/t@v0")) == (["new\n"], ["old\n"])
    with pytest.raises(equitok.EquitokError, match="version 7"):
        sources(f"{tmp_path}/t@v7")


COUNTS = {"ab": 2**31 + 7, "cd": 2**32 + 1, "#e+": 9}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("lexicon.txt", "".join(f"{count} {word}\n" for word, count in COUNTS.items())),
        ("uniq.txt", "".join(f"{count:12} {word} \r\n" for word, count in COUNTS.items())),
        ("a.tsv", "".join(f"{word}\t{count}\n" for word, count in COUNTS.items())),
        ("a.counts", "".join(f"{word} {count}\n" for word, count in COUNTS.items())),
        ("a.csv", "word,count\n" + "".join(f"{word},{count}\n" for word, count in COUNTS.items())),
        ("a.jsonl", "".join(json.dumps({"word": word, "count": count}) + "\n" for word, count in COUNTS.items())),
        ("a.json", json.dumps(COUNTS)),
        ("pretty.json", json.dumps(COUNTS, indent=2)),
    ],
)
def test_ready_word_counts_are_recognised(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    assert {record["text"]: record["weight"] for record in records(tmp_path / name)} == COUNTS


def test_python_values_are_spooled(tmp_path):
    assert texts(iter(AWKWARD), spool=tmp_path) == EXPECTED
    assert {record["text"]: record["weight"] for record in records(COUNTS, spool=tmp_path)} == COUNTS
    assert [record["text"] for record in records(["a", "\ud800", None], spool=tmp_path)] == ["a\n", None, None]
    with pytest.raises(equitok.EquitokError, match="not dict"):
        records([{"text": "a"}], spool=tmp_path)
