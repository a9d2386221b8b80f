"""What tasks tell the driver: the shards that they wrote, and counts of the records that they read. It is all JSON."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import TypedDict


class Shard(TypedDict):
    """Documents of one language, all for training or all for validation, in the order of the input."""

    name: str
    """The name of its files, without their suffixes."""
    lang: str
    validation: bool
    documents: int
    tokens: int
    files: dict[str, int]
    """The size in bytes of each of its files, by name."""


class Piece(TypedDict):
    """The documents that one task gave to a shard. That is the whole shard, unless several small ones were joined."""

    shard: Shard
    start: int
    """The number of the first of these documents in the shard."""
    documents: int
    tokens: int


class Receipt(TypedDict):
    """The result of one task."""

    pieces: list[Piece]
    side_files: dict[str, int]
    """The sizes of the task's files that are not shards, by name: its rejected records and its documents' hashes."""
    languages: Mapping[str, Mapping[str, int]]
    """For each language, the counts that the manifest adds up."""
    reject: str | None
    """Where the first rejected record was, and the reason."""
    notes: list[str]
    """What reading has to tell the user about the files."""
    hash_range: dict[str, list[int]]
    """With validation, the least and the greatest hash of each language's documents."""
    extra_validation: list[int]
    """The hashes of documents that were set aside only so that a small language has some validation."""


Receipts = dict[str, list[Receipt]]
"""By the key of a unit, its one receipt. A unit that Spark reads as a DataFrame has one for each partition."""


def each_receipt(receipts: Receipts) -> Iterator[Receipt]:
    """Returns the receipts of all units, in their order."""
    return (receipt for of_unit in receipts.values() for receipt in of_unit)


def whole_shard(shard: Shard) -> Piece:
    """Returns the piece that is all of a shard."""
    return {"shard": shard, "start": 0, "documents": shard["documents"], "tokens": shard["tokens"]}


def shards_of(receipts: Iterable[Receipt]) -> list[Shard]:
    """Returns each shard that the receipts name once, in the order of the input."""
    return list({piece["shard"]["name"]: piece["shard"] for each in receipts for piece in each["pieces"]}.values())


def files_of(receipts: Iterable[Receipt]) -> dict[str, int]:
    """Returns the size of every file that the receipts name, by name."""
    sizes: dict[str, int] = {}
    for receipt in receipts:
        for files in (*(piece["shard"]["files"] for piece in receipt["pieces"]), receipt["side_files"]):
            sizes |= files
    return sizes


def language_totals(receipts: Iterable[Receipt]) -> dict[str, Counter[str]]:
    """Returns the sum of each count for each language, with the languages sorted."""
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    for receipt in receipts:
        for lang, counts in receipt["languages"].items():
            totals[lang].update(counts)
    return dict(sorted(totals.items()))
