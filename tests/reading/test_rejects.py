"""Bad records are rejected one by one, bad files are named, and limits hold."""

import json
import re
import zipfile
from itertools import compress

import pyarrow as pa
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from corpus_files import records, sources, texts, write
from equitok import EquitokError
from equitok.reading import jsonl
from equitok.reading.records import Spans
from prose import lines

GOOD = b'{"text": "fine"}\n'


def outcomes(path, **options):
    return [record["text"] if record["reason"] is None else record["reason"] for record in records(path, **options)]


def test_invalid_utf8_is_rejected_replaced_or_fatal_by_setting(tmp_path):
    path = tmp_path / "a.txt"
    path.write_bytes("é\n".encode() + b"bad \xff\xed\xa0\x80\nlast\n")
    _, bad, last = records(path)
    assert (bad["text"], bad["source"], bad["raw"]) == (None, f"{path}:2", b"bad \xff\xed\xa0\x80")
    assert "invalid UTF-8" in bad["reason"]
    assert last["text"] == "last\n"
    assert texts(path, invalid_utf8="replace") == ["é\n", "bad \ufffd\ufffd\n", "last\n"]
    with pytest.raises(EquitokError, match=r"a\.txt:2: invalid UTF-8"):
        records(path, invalid_utf8="fail")


def test_a_reject_in_a_later_split_is_found_by_its_byte(tmp_path):
    (tmp_path / "a.txt").write_bytes(b"fine\n" * 100 + b"\xff\n")
    assert records(tmp_path / "a.txt", partitions=2)[-1]["source"] == f"{tmp_path}/a.txt, byte 500"


def test_broken_utf16_spoils_only_its_line(tmp_path):
    (tmp_path / "a.txt").write_bytes("é\nb\ud800\nc\n".encode("utf-16", "surrogatepass"))
    assert [record["text"] for record in records(tmp_path / "a.txt")] == ["é\n", None, "c\n"]


@pytest.mark.parametrize("policy", ["reject", "replace"])
def test_a_legacy_encoding_is_refused_until_it_is_named(tmp_path, policy):
    documents = [f"{line}\n" for line in lines("ar", 50)]
    (tmp_path / "a.txt").write_bytes("".join(documents).encode("cp1256"))
    with pytest.raises(EquitokError, match="--set encoding=cp1256"):
        sources(tmp_path / "a.txt", invalid_utf8=policy)
    assert texts(tmp_path / "a.txt", encoding={"xx": "cp1256"}, invalid_utf8=policy) == documents


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        (b'{"text": "cut', "broken JSON"),
        (b'{"text": "a"} {"text": "b"}', "more than one JSON value"),
        (b'{"body": "a", "id": 1}', "no field 'text' (found: body, id)"),
        (b'{"text": null}', "'text' is null"),
        (b'{"text": ["a"]}', "'text' is not text"),
        (b'{"text": "\\ud800"}', "invalid UTF-8"),
        (b'{"text": "a", "x": ' + b"[" * 99_999 + b"]" * 99_999 + b"}", "nested too deeply"),
        (b'{"x":' * 1_000_000, "nested too deeply"),
    ],
    ids=range(8),
)
def test_a_bad_json_line_is_rejected_alone(tmp_path, line, reason):
    (tmp_path / "a.jsonl").write_bytes(GOOD + line + b"\n" + GOOD)
    first, bad, last = records(tmp_path / "a.jsonl")
    assert (first["text"], bad["text"], last["text"]) == ("fine\n", None, "fine\n")
    assert reason in bad["reason"]
    assert (bad["source"], bad["raw"]) == (f"{tmp_path}/a.jsonl:2", line[:4096])


def test_deeply_nested_json_is_read(tmp_path):
    (tmp_path / "a.jsonl").write_bytes(b'{"x": ' + b"[" * 500 + b"]" * 500 + b', "text": "a"}')
    assert texts(tmp_path / "a.jsonl") == ["a\n"]


_PIECES = [
    '"text"',
    '"a"',
    '"\\u00e9\\ud83d\\ude00"',
    '"\\/\\n"',
    '"\\x"',
    '"',
    *"{}[]:, ",
    "1",
    "-0.5e+3",
    "01",
    "NaN",
    "null",
]


@settings(max_examples=80)
@given(st.lists(st.lists(st.sampled_from(_PIECES), max_size=5).map("".join), min_size=20, max_size=20))
@example(['"a","text":"b"', '"a","t\\u0065xt":"c"', '"a","x":{"text":"b"}', '"a",', '"a","x":1.'])
def test_json_lines_mean_what_python_says(tmp_path, middles):
    def expected(line):
        try:
            text = json.loads(line, strict=False)["text"]
        except ValueError:
            return None
        return text.strip() and text.removesuffix("\n") + "\n" if isinstance(text, str) else None

    shapes = ['{"text":%s}', '{"x":%s,"text":"b"}']
    candidates = [shape % middle for middle in middles for shape in shapes]
    (tmp_path / "a.jsonl").write_text("\n".join(candidates))
    assert [r["text"] for r in records(tmp_path / "a.jsonl", format="jsonl")] == list(map(expected, candidates))


_KEYS = st.sampled_from(["a", "b", "a.b", "", "é", "a\n"])
_VALUES = st.recursive(
    st.none() | st.booleans() | st.floats() | st.text(st.characters(exclude_categories=[]), max_size=6),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(_KEYS, inner, max_size=3),
    max_leaves=6,
)


@settings(max_examples=150)
@given(st.dictionaries(_KEYS, _VALUES, max_size=2), st.text(min_size=1), st.booleans(), st.randoms())
def test_the_c_core_takes_from_json_only_what_python_does(others, text, ensure_ascii, random):
    line = json.dumps(others | {"a": {"c": [], "b": text}}, ensure_ascii=ensure_ascii).encode(errors="surrogatepass")
    damaged = [
        line[:at] + random.choice([b"", b"\\", b'"', b"}", b",", b"0"]) + line[at + 1 :] for at in range(len(line))
    ]
    lines = [json.dumps({"a": {"b": text}}, ensure_ascii=ensure_ascii).encode(), line, *damaged]
    values, found = jsonl._field(Spans.of(pa.array(lines, pa.large_binary())), "a.b", is_number=False)
    assert found[0]
    for line, value in compress(zip(lines, values.to_pylist(), strict=True), found):
        assert jsonl.parse_record(line, "text")["a.b"].encode(errors="surrogateescape") == value


def test_a_json_line_fares_the_same_in_a_good_block_and_in_a_bad_one(tmp_path):
    odd = [b'{"x": nul, "text": "a"}', b'{"x": NaN, "text": "b"}', b'{"text": "c\td"},', b'{"text": 1}']
    alone = []
    for line in odd:
        (tmp_path / "a.jsonl").write_bytes(GOOD + line + b"\n")
        alone += outcomes(tmp_path / "a.jsonl")[1:]
    (tmp_path / "a.jsonl").write_bytes(b"\n".join([*odd, b"{\n"]))
    assert outcomes(tmp_path / "a.jsonl") == [*alone, "broken JSON"]
    assert alone[1:] == ["b\n", "c\td\n", "'text' is not text"]


def test_a_cut_json_array_keeps_its_whole_elements(tmp_path):
    (tmp_path / "a.json").write_text('[{"text": "a"},\n {"text": "b')
    assert outcomes(tmp_path / "a.json") == ["a\n", "broken JSON"]


def test_a_stray_quote_in_csv_swallows_no_other_row(tmp_path):
    (tmp_path / "a.csv").write_text('id,text\n1,"open\n2,b\n3,"c"\n4,d,extra\n5\n,\n6,e,,\n')
    found = outcomes(tmp_path / "a.csv")
    assert found[0].startswith("a quote does not close")
    assert found[1:] == ["b\n", "c\n", *["the row's fields do not match the header"] * 2, "", "e\n"]


@pytest.mark.parametrize("name", ["a.jsonl", "array.json", "a.csv", "a.parquet", "delta"])
def test_a_missing_text_field_is_refused_with_the_fields_found(tmp_path, name):
    with pytest.raises(EquitokError, match=r"no field 'body' \(found: .*text\). Use --set text_field=NAME"):
        sources(write(tmp_path, name, ["a", "b"]), text_field="body")


@pytest.mark.parametrize(
    "name", ["a.txt.gz", "a.txt.bz2", "a.txt.XZ", "a.txt.zst", "a.txt.lz4", "a.parquet", "stream.arrow"]
)
def test_a_file_that_is_cut_short_is_named(tmp_path, name):
    path = write(tmp_path, name, lines("en", 50))
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(EquitokError, match=re.escape(f"{path} is damaged or cut short")):
        records(path)


@pytest.mark.parametrize("name", ["a.txt.gz", "a.txt.bz2", "a.txt.XZ", "a.txt.zst"])
def test_a_file_with_a_damaged_stream_is_named(tmp_path, name):
    path = write(tmp_path, name, lines("en", 50))
    path.write_bytes(path.read_bytes()[:12] + b"\xff" * 400)
    with pytest.raises(EquitokError, match=re.escape(f"{path} is damaged or cut short")):
        records(path)


def test_csv_whose_every_row_opens_a_quote_is_refused_in_linear_time(tmp_path):
    (tmp_path / "a.csv").write_text("id,text\n" + 'a","b\n' * 3000)
    with pytest.raises(EquitokError, match="quoting=none"):
        records(tmp_path / "a.csv")


def test_an_archive_is_not_taken_for_text(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.txt", "w") as archive:
        archive.writestr("a.txt", "some words\n" * 100)
    with pytest.raises(EquitokError, match="ZIP archive"):
        sources(tmp_path / "a.txt")


@pytest.mark.parametrize("name", ["a.txt", "a.txt.gz", "a.jsonl", "array.json", "a.csv", "a.parquet"])
@pytest.mark.parametrize("size", [2000, 5_000_000])
def test_a_document_past_the_limit_is_refused(tmp_path, name, size):
    with pytest.raises(EquitokError, match=r"longer than max_document_bytes \(1,000\)"):
        records(write(tmp_path, name, ["a", "b" * size, "c"]), max_document_bytes=1000)


@pytest.mark.parametrize(("name", "size"), [("a.txt", 100_000_000), ("a.jsonl", 25_000_000), ("a.csv", 25_000_000)])
def test_a_very_long_document_is_read_once(tmp_path, name, size):
    path = write(tmp_path, name, ["word " * (size // 5), "b"])
    assert list(map(len, texts(path, partitions=5))) == [size + 1, 2]
