"""Reading each form of one corpus into records, on one thread and by CPU time, and JSON libraries beside it."""

import csv
import gzip
import json
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import msgspec
import orjson
import pyarrow as pa
import simdjson
from pyarrow import json as arrow_json

from benchmarks.harness import Bench
from equitok.reading.files import read_file
from equitok.reading.records import Request
from equitok.settings import Settings
from equitok.storage.streams import open_binary


class _Record(msgspec.Struct):
    text: str


def _speed(work: Callable[[], object], size: int) -> float:
    times = []
    for _ in range(3):
        started = time.process_time()
        work()
        times.append(time.process_time() - started)
    return size / 1e6 / min(times)


def _read(path: Path) -> int:
    with open_binary(path) as stream:
        return sum(map(len, read_file(stream, str(path), Request(Settings.model_validate({}), "xx"))))


def _json_parsers(data: bytes) -> dict[str, Callable[[], object]]:
    """Each takes the field `text` of every line as far as an Arrow array."""
    lines, parser = data.splitlines(), simdjson.Parser()
    wanted = arrow_json.ParseOptions(pa.schema([("text", pa.large_string())]), unexpected_field_behavior="ignore")
    return {
        "pyarrow.json": lambda: arrow_json.read_json(pa.BufferReader(data), arrow_json.ReadOptions(False), wanted),
        "msgspec": lambda: pa.array(record.text for record in msgspec.json.Decoder(_Record).decode_lines(data)),
        "orjson": lambda: pa.array(orjson.loads(line)["text"] for line in lines),
        "pysimdjson": lambda: pa.array(parser.parse(line)["text"] for line in lines),  # type: ignore[index]
    }


def run(bench: Bench) -> None:
    plain, table, code = bench.text("ar"), bench.work / "ar.csv", bench.work / "code.jsonl"
    lines = plain.read_text(encoding="utf-8").split("\n")
    with table.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("id", "text"), *enumerate(lines)])
    jsonl = bench.work / "ar.jsonl"
    jsonl.write_text("".join(json.dumps({"text": line}, ensure_ascii=False) + "\n" for line in lines), "utf-8")
    forms = {"text": plain, "gzip": bench.corpora / "train" / "ar.txt.gz", "JSONL": jsonl, "CSV": table}
    for name, path in forms.items():
        bench.report(f"ar: read {name}", _speed(partial(_read, path), plain.stat().st_size), "MB/s")

    code.write_bytes(data := gzip.decompress((bench.corpora / "train" / "code.jsonl.gz").read_bytes()))
    bench.report("code.jsonl: read", ours := _speed(partial(_read, code), len(data)), "MB/s")
    peers = {name: _speed(parse, len(data)) for name, parse in _json_parsers(data).items()}
    for name, speed in peers.items():
        bench.report(f"code.jsonl: parse with {name}", speed, "MB/s")
    # The other libraries hold Python's lock while they parse, so they cannot serve several threads.
    bench.report("code.jsonl: read, over parsing with pyarrow.json", ours / peers["pyarrow.json"], "times", at_least=2)
