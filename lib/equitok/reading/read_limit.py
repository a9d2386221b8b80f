"""The setting `read_limit`: chooses about that many stored bytes of each language, without opening the others."""

from __future__ import annotations

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import accumulate, takewhile
from typing import TYPE_CHECKING

from equitok.core.errors import EquitokError
from equitok.core.progress import log
from equitok.reading.fields import folder_language
from equitok.reading.listing import File
from equitok.storage.drivers import TRANSFERS
from equitok.storage.parquet import is_in_part

if TYPE_CHECKING:
    from equitok.reading.sources import Source

_LEAST_PIECES = 16
"""The limit is filled from at least this many places, where the files can be divided."""
_MOST_PIECES = 100_000
_LARGEST_PIECE = 64 << 20


def apply_limit(sources: Sequence[Source], limit: int, seed: int) -> None:
    """Cuts the sources' `files` down to the pieces that come first in the order of a seeded hash of their names.

    Raises EquitokError for input over the limit that cannot be divided by language and by file.
    """
    if any(source.frame is not None for source in sources):
        raise EquitokError("read_limit chooses among files, and a DataFrame has none. Use its `sample` method.")
    chosen: dict[Source, list[File]] = {source: [] for source in sources}
    for lang, files in _by_language(sources).items():
        total = sum(file.size for _, file in files)
        if total > limit:
            _check_divisible(lang, files)
            files = _choose(files, limit, seed, min(_LARGEST_PIECE, max(limit // _LEAST_PIECES, total // _MOST_PIECES)))
            if (taken := sum(file.size_read for _, file in files)) > 2 * limit:
                message = "%s reads %s bytes, over read_limit, because %s cannot be cut smaller. Give smaller files."
                log.warning(message, lang, f"{taken:,}", files[-1][1].path)
        for source, file in files:
            chosen[source].append(file)
    for source, parts in chosen.items():
        source.files = tuple(sorted(parts, key=lambda file: (file.path, _start(file))))


def _check_divisible(lang: str | None, files: list[tuple[Source, File]]) -> None:
    if lang is None:
        raise EquitokError(
            f"read_limit is for each language, but the files of {files[0][0].path} mix languages. "
            "Partition the table by its language column, or give each language with --lang."
        )
    if any(source.spooled for source, _ in files):
        raise EquitokError(f"read_limit chooses among files, but {lang} is an iterable or a pipe. Pass less of it.")


def _choose(files: list[tuple[Source, File]], limit: int, seed: int, piece_bytes: int) -> list[tuple[Source, File]]:
    def rank(piece: tuple[Source, File]) -> bytes:
        return hashlib.sha256(ascii((seed, piece[1].name, _start(piece[1]))).encode()).digest()

    pieces = [(source, piece) for source, file in files for piece in source.divide(file, max(1, piece_bytes))]
    pieces.sort(key=rank)
    # A plan assumes that all files divide as the largest does. So a file is opened before a part of it is counted.
    totals = accumulate(piece.size_read for _, piece in pieces)
    likely = [pair for pair, _ in takewhile(lambda both: both[1] <= limit, zip(pieces, totals, strict=True))]
    with ThreadPoolExecutor(TRANSFERS) as pool:
        opened = {piece.path: (source, piece) for source, piece in likely if piece.part is not None}
        list(pool.map(lambda pair: pair[0].unit_count(pair[1]), opened.values()))
    chosen, left, is_nearly_full = [], limit, False
    for source, planned in pieces:
        piece: File | None = planned
        if planned.part is not None or planned.size > left:
            piece = None if is_nearly_full else _whole_units(planned, source.unit_count(planned), left)
        # A piece that cannot be made to fit is taken if that comes nearer to the limit, or if little else was.
        if piece and (piece.size_read < 2 * left or left > limit // 2):
            chosen.append((source, piece))
            left -= piece.size_read
        elif piece:
            is_nearly_full = True  # from here on only whole files are tried, which opens none
        if left <= limit // 100:
            break
    return chosen


def _whole_units(piece: File, units: int, most: int) -> File | None:
    """Cuts a piece to about `most` bytes, and to the edges of the file's `units`. Returns None if it has no unit."""
    part, size = range(piece.size) if piece.part is None else piece.part, piece.size
    if not units:
        return replace(piece, part=part[:most])
    own = [unit for unit in range(units) if is_in_part(unit, units, size, part)]
    if not (own := own[: max(1, round(most * units / size))]):
        return None
    part = range(size * own[0] // units, size * (own[-1] + 1) // units)
    return replace(piece, part=part if len(own) < units else None)


def _start(file: File) -> int:
    return 0 if file.part is None else file.part.start


def _language(source: Source, file: File) -> str | None:
    """Returns None for a file whose rows each name their own language."""
    partition = dict(file.rows.partition if file.rows else ())
    if (field := source.request.settings.lang_field) in partition:
        return source.lang or partition[field] or ""
    return source.lang or folder_language(file.path, source.request)


def _by_language(sources: Sequence[Source]) -> dict[str | None, list[tuple[Source, File]]]:
    found = defaultdict(list)
    for source in sources:
        for file in source.listed:
            found[_language(source, file)].append((source, file))
    return found


def unread(sources: Sequence[Source]) -> dict[str, dict[str, int]]:
    """Returns `bytes_read`, `bytes_not_read` and `files_not_read` for each language that `read_limit` has cut."""
    read: dict[tuple[Source, str], int] = defaultdict(int)
    for source in sources:
        for file in source.files:
            read[source, file.path] += file.size_read
    accounts = {}
    for lang, files in _by_language(sources).items():
        taken = sum(read.get((source, file.path), 0) for source, file in files)
        if left := sum(file.size for _, file in files) - taken:
            whole = sum((source, file.path) not in read for source, file in files)
            accounts[lang or ""] = {"bytes_read": taken, "bytes_not_read": left, "files_not_read": whole}
    return dict(sorted(accounts.items()))
