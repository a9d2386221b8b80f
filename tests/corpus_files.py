"""The same documents in every form that Equitok reads, each written by an outside library, and reading them back."""

import bz2
import csv
import gzip
import io
import json
import lzma
import re
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import write_deltalake

from equitok import reading
from equitok.reading.files import read_file
from equitok.reading.records import Request
from equitok.settings import Settings

AWKWARD = [
    "plain words",
    'she said "yes", twice',
    '"all in quotes"',
    "كَتَبَ الولدُ\u00a0الدرس",
    "ab\x00cd x\u2028y x\x85y \x0b\x0c",
    "#tag; a + b\tc|d",
    "  back\\slash 😀 \ue000 ",
    "null",
    "12",
]


def as_text(documents):
    return "".join(f"{document}\n" for document in documents)


def as_jsonl(documents, **options):
    return as_text(
        json.dumps({"id": i, "text": text, "meta": {"text": 1}}, **options) for i, text in enumerate(documents)
    )


def as_rows(documents, **options):
    file = io.StringIO()
    csv.writer(file, **options).writerows(
        [("id", "text", "note"), *((i, text, "") for i, text in enumerate(documents))]
    )
    return file.getvalue()


def _table(documents):
    return pa.table({"id": range(len(documents)), "text": documents})


def _arrow(documents, writer):
    sink, table = io.BytesIO(), _table(documents)
    with writer(sink, table.schema) as stream:
        stream.write_table(table, max_chunksize=4)
    return sink.getvalue()


def _parquet(documents):
    sink = io.BytesIO()
    pq.write_table(_table(documents), sink, row_group_size=4)
    return sink.getvalue()


def _in_two(compress, documents):
    """As `cat a.gz b.gz` makes it."""
    return b"".join(compress(as_text(part).encode("utf-8-sig")) for part in (documents[:2], documents[2:]))


FORMS = {
    "a.txt": lambda d: as_text(d).encode(),
    "no final newline": lambda d: as_text(d).encode()[:-1],
    "bom crlf.TXT": lambda d: as_text(d).replace("\n", "\r\n").encode("utf-8-sig"),
    "lone cr.txt": lambda d: as_text(d).replace("\n", "\r").encode(),
    "blank lines.txt": lambda d: ("\n" + as_text(d).replace("\n", "\n \t\n\n")).encode(),
    "نص [1] {a}*.txt": lambda d: as_text(d).encode("utf-16"),
    "unmarked utf-16.txt": lambda d: as_text(d).encode("utf-16-be"),
    "utf-32.txt": lambda d: as_text(d).encode("utf-32"),
    "a.txt.gz": lambda d: _in_two(gzip.compress, d),
    "a.txt.bz2": lambda d: _in_two(bz2.compress, d),
    "a.txt.XZ": lambda d: _in_two(lzma.compress, d),
    "a.txt.zst": lambda d: _in_two(lambda data: pa.compress(data, "zstd", asbytes=True), d),
    "a.txt.lz4": lambda d: _in_two(lambda data: pa.compress(data, "lz4", asbytes=True), d),
    "pzstd": lambda d: b"\x50\x2a\x4d\x18\4\0\0\0size" + pa.compress(as_text(d).encode(), "zstd", asbytes=True),
    "not compressed.gz": lambda d: as_text(d).encode(),
    "a.parquet.gz": lambda d: gzip.compress(_parquet(d)),
    "gzip in disguise.txt": lambda d: gzip.compress(as_text(d).encode("utf-16")),
    "a.jsonl": lambda d: as_jsonl(d).encode(),
    "A.JSONL.GZ": lambda d: gzip.compress(as_jsonl(d, ensure_ascii=False).replace("\n", "\r\n\r\n").encode("utf-16")),
    "lines.json": lambda d: as_jsonl(d).encode("utf-8-sig"),
    "jsonl in disguise.txt": lambda d: as_jsonl(d).encode(),
    "array.json": lambda d: json.dumps([{"text": text} for text in d]).encode(),
    "pretty.json": lambda d: json.dumps([{"text": text, "tags": [[]]} for text in d], indent=2).encode(),
    "strings.json": lambda d: json.dumps(d, indent=1).encode(),
    "pretty.jsonl": lambda d: as_jsonl(d, indent=2).encode(),
    "a.csv": lambda d: as_rows(d).encode("utf-8-sig"),
    "titled.csv": lambda d: ("Export;;\n;;\n" + as_rows(d, delimiter=";").replace("text", " Text", 1)).encode(),
    "padded.csv": lambda d: re.sub(r"(?m)^(\d+),", r"\1, ", as_rows(d)).replace(",text,", ", text, ", 1).encode(),
    "a.tsv": lambda d: as_rows(d, delimiter="\t").encode("utf-16"),
    "a.parquet": _parquet,
    "parquet in disguise": _parquet,
    "file.arrow": lambda d: _arrow(d, pa.ipc.new_file),
    "stream.arrow": lambda d: _arrow(d, pa.ipc.new_stream),
}


def write(folder, name, documents):
    folder.mkdir(parents=True, exist_ok=True)
    if name == "delta":
        write_deltalake(folder / name, _table(documents))
    else:
        (folder / name).write_bytes(FORMS[name](documents))
    return folder / name


def sources(item, lang="xx", spool=Path("unused"), **settings):
    return reading.resolve({lang: [item]}, Settings(**settings), spool)


def records(item, lang="xx", spool=Path("unused"), **settings):
    splits = reading.splits(sources(item, lang, spool, **settings), Settings(**settings))
    table = pa.Table.from_batches([batch for split in splits for batch in split.read()], reading.RECORDS)
    table.validate(full=True)
    return table.to_pylist()


def to_tokenize(path, lang="xx", **settings):
    with path.open("rb") as file:
        batches = read_file(file, str(path), Request(Settings(**settings), lang, training=False))
        return [record for batch in batches for record in batch.to_pylist()]


def texts(item, **options):
    """The good documents, which must be all but the empty ones."""
    found = records(item, **options)
    assert [record for record in found if record["text"] is None] == []
    return [record["text"] for record in found if record["text"]]
