"""Takes clauses out of a run's word lists and Morfessor models. In a script without spaces, one may be a document."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import compress

import pyarrow as pa
import pyarrow.compute as pc

from equitok.morphology.model import Model
from equitok.storage.copies import local_copy
from equitok.storage.files import sizes_below, write_file
from equitok.storage.locations import Location
from equitok.text.unspaced import CLAUSE


def remove_clauses(folder: Location, ours: Collection[str]) -> int:
    """Rewrites those of the files below `folder` that are named in `ours`, and returns the bytes freed."""
    before = _size(folder)
    for found in filter(None, (re.fullmatch(r"lexicons/lexicon_(.+)\.txt", name) for name in ours)):
        word_list, model = folder / found[0], f"morfessor/morfessor_{found[1]}"
        lines = word_list.read_bytes().splitlines(keepends=True) if word_list.exists() else []
        if all(are_words := _are_words(lines)):
            continue
        if f"{model}.bin" in ours:  # the morfessor package's form, which has every word
            (folder / f"{model}.bin").unlink(missing_ok=True)
        if f"{model}.json" in ours and (file := folder / f"{model}.json").exists():
            whole = Model.load(local_copy(file))
            morphs = dict(compress(whole.morphs.items(), _are_words(list(whole.morphs))))
            write_file(file, replace(whole, morphs=morphs).to_json().encode())
        write_file(word_list, b"".join(compress(lines, are_words)))  # last, so that a rerun finds what is left to do
    return before - _size(folder)


def _are_words(texts: Sequence[str | bytes]) -> list[bool]:
    return list(pc.invert(pc.match_substring_regex(pa.array(texts, pa.large_string()), CLAUSE)).to_pylist())


def _size(folder: Location) -> int:
    return sum(size for top in ("lexicons", "morfessor") for size in sizes_below(folder / top).values())
