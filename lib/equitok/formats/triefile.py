"""tokenizer.trie: a whole tokenizer in a form that C uses in place. See docs/trie-format.md."""

from __future__ import annotations

import json
import mmap
from dataclasses import replace
from functools import cached_property
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from equitok.core.errors import EquitokError, MissingFileError
from equitok.core.native import Buffer, Strings, call, lib, new, pointer, view
from equitok.formats.trie_notes import read_outline, write_outline
from equitok.model.definition import Definition
from equitok.model.scores import listed_merges, ranked_merges, unknown_score
from equitok.model.spelling import unmatched_names
from equitok.text.rewriter import RewriteTable
from equitok.text.rewriter.replacer import Replacer
from equitok.text.spacing import MARKER
from equitok.text.strings import pack

_MATCHINGS = {
    "merges": lib.EQ_MATCH_MERGES,
    "longest": lib.EQ_MATCH_LONGEST,
    "character_merges": lib.EQ_MATCH_CHARACTERS,
    "unigram": lib.EQ_MATCH_UNIGRAM,
    "other": lib.EQ_MATCH_LONGEST,  # a placeholder, since C stores such a model and never runs it
}


def checksum(data: Any) -> int:
    """Returns the checksum that a trie file keeps of each file that it was written with."""
    return int(lib.eq_checksum(pointer(data), len(data)))


class TrieFile:
    """The bytes of a trie file. Raises EquitokError if they are damaged or of a later version."""

    def __init__(self, image: Any, path: Path | None = None) -> None:
        self.image, self.path = np.frombuffer(image, np.uint8), path
        self.c = new("eq_model *")
        try:
            call(lib.eq_model_open, self.c, self.image, len(self.image))
            notes = self._note(0)
            # The checksum does not cover the version, and versions 2 and 3 differ only in what they may hold.
            if ("rewrites_in_file" in notes) != (self.c.version >= 3):
                raise EquitokError("its version does not match its content")
            self.sources: dict[str, int] = notes["sources"]
            """The checksums of the files that this one was written with, by name."""
            self.outline = read_outline(notes)
            """The definition without its two large parts, the vocabulary and the rewriter's table."""
        except (IndexError, KeyError, TypeError, ValueError) as error:
            raise EquitokError(
                f"Cannot use {path or 'the trie'}: {error}. Copy it again, or delete it to load tokenizer.json."
            ) from None
        self.forward = Replacer(new("eq_replacements *", self.c.forward), self.image) if self.c.rewrites else None
        self.backward = Replacer(new("eq_replacements *", self.c.backward), self.image) if self.c.rewrites else None

    @classmethod
    def open(cls, path: Path, expected: int | None = None) -> TrieFile:
        """Maps the file. All processes that do so share one copy."""
        try:
            with path.open("rb") as file:
                image = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if path.stat().st_size else b""
        except FileNotFoundError:
            raise MissingFileError(f"There is no {path}. A pickled tokenizer needs its file on each machine.") from None
        trie = cls(image, path.absolute())
        if expected not in (None, trie.c.checksum):
            raise EquitokError(f"{path} has changed since this tokenizer was pickled. Load it again.")
        return trie

    @classmethod
    def build(cls, definition: Definition, sources: dict[str, int] | None = None) -> TrieFile:
        """Builds the file in memory. `sources` are the checksums of the files that it is written with."""
        scheme, vocabulary = definition.scheme, definition.vocabulary
        texts = list(vocabulary.tokens)
        for index, name in unmatched_names(definition).items():
            texts[index] = texts[index] or (name.replace(MARKER, " ") if scheme.spacing.marker else name).encode()
        for byte, index in vocabulary.fallback.items():
            texts[index] = bytes([byte])
        table, settings = scheme.rewrite, write_outline(definition) | {"sources": sources or {}}
        settings["rewrites_in_file"] = bool(table and not definition.needs_rewriter)
        notes = [settings, [table.rules, table.orphans]] if table else [settings]
        strings = {
            "tokens": pack(vocabulary.tokens),
            "texts": pack(texts),
            "tables": pack([table.forward.image.tobytes(), table.backward.image.tobytes()] if table else []),
            "notes": pack([json.dumps(note).encode() for note in notes]),
        }
        parts = _model_parts(definition) | {name: value.c for name, value in strings.items()}
        image = Buffer()
        call(lib.eq_model_build, new("eq_model_parts *", parts), image)
        return cls(image.numpy())

    def __reduce__(self) -> tuple[Any, ...]:
        return (TrieFile.open, (self.path, self.c.checksum)) if self.path else (TrieFile, (self.image.tobytes(),))

    def _strings(self, pool: Any) -> Strings:
        offsets = view(pool.offsets, pool.count + 1, np.uint32).astype(np.int64)
        return Strings(view(pool.bytes, int(offsets[-1]), np.uint8), offsets)

    def _note(self, index: int) -> Any:
        notes = self._strings(self.c.notes)
        return json.loads(notes.data[notes.offsets[index] : notes.offsets[index + 1]].tobytes())

    def __len__(self) -> int:
        return int(self.c.texts.count)

    @cached_property
    def texts(self) -> list[bytes]:
        """Each id's bytes. Under a rewriter they are still rewritten."""
        strings = self._strings(self.c.texts)
        data = strings.data.tobytes()
        return [data[start:end] for start, end in pairwise(strings.offsets.tolist())]

    @cached_property
    def sizes(self) -> NDArray[np.int64]:
        """By id, the sizes of `texts`."""
        return np.diff(self._strings(self.c.texts).offsets)

    @cached_property
    def _vocabulary(self) -> Any:
        return new("eq_trie *", self.c.vocabulary)

    def find(self, token: bytes) -> int:
        """The id of an ordinary token, or -1."""
        return int(lib.eq_trie_get(self._vocabulary, token, len(token)))

    @cached_property
    def rewrite(self) -> RewriteTable | None:
        """The rewriter's table, if there is one."""
        if not self.c.rewrites:
            return None
        rules, orphans = self._note(1)
        return RewriteTable(rules, orphans, self._note(0).get("rewrites_in_file", False))

    def definition(self, *, merges: bool = True) -> Definition:
        """Returns the whole tokenizer as data. `merges=False` leaves out the merges, which are the slowest to read."""
        outline, tokens = self.outline, list(self.texts)
        marker = outline.scheme.spacing.marker
        for index, name in unmatched_names(outline).items():
            literal = name.replace(MARKER, " ") if marker else name
            matched = (token for token in (tokens[index], literal.encode()) if self.find(token) == index)
            tokens[index] = next(matched, b"")
        scores = view(self.c.scores, len(self), np.float64).tolist() if self.c.scores else []
        vocabulary = replace(outline.vocabulary.copy(), tokens=tokens, scores=scores)
        if merges:
            vocabulary.merges = listed_merges(vocabulary) if self.c.pairs.ties else self._merges()
        return replace(outline, scheme=replace(outline.scheme, rewrite=self.rewrite), vocabulary=vocabulary)

    def _merges(self) -> list[tuple[int, int]]:
        slots = view(self.c.pairs.slots, self.c.pairs.slot_count, np.uint64)
        slots = slots[slots != np.iinfo(np.uint64).max]
        keys = slots[np.argsort(slots % np.uint64(1 << lib.EQ_RANK_BITS))] >> np.uint64(lib.EQ_RANK_BITS)
        lefts, rights = np.divmod(keys, np.uint64(1 << lib.EQ_ID_BITS))
        return list(zip(lefts.tolist(), rights.tolist(), strict=True))


def _model_parts(definition: Definition) -> dict[str, Any]:
    """Returns the fields of `eq_model_parts`, except for those that hold strings."""
    vocabulary, inherited, matching = definition.vocabulary, definition.inherited, definition.matching
    parts = {"rule": definition.scheme.split.c, "matching": _MATCHINGS[matching]}
    if matching == "merges" and inherited.ignore_merges:
        parts["matching"] = lib.EQ_MATCH_WORD_FIRST
    merges = np.fromiter(chain.from_iterable(() if vocabulary.scores else vocabulary.merges), np.uint32)
    if vocabulary.scores:
        parts["scores"] = pointer(np.array(vocabulary.scores, np.float64), "double")
        if matching == "unigram":
            parts["unknown_score"] = unknown_score(definition)
        else:
            merges, ranks = ranked_merges(vocabulary)
            parts["ranks"] = pointer(np.append(ranks, np.uint32(0)), "uint32_t")  # never NULL, even with no merges
    extras = {
        "spacing": definition.scheme.spacing.c[0],
        "unknown": lib.EQ_NO_ID if vocabulary.unknown is None else vocabulary.unknown,
        "fuses": inherited.fuse_unknown,
        "falls_back": bool(vocabulary.fallback),
        "rounds": inherited.sentencepiece is not None,
    }
    parts["extras"] = new("eq_extras *", extras)
    parts["fallback"] = new("uint32_t[]", [vocabulary.fallback.get(byte, lib.EQ_NO_ID) for byte in range(256)])
    return parts | {"merges": pointer(merges.ravel(), "uint32_t"), "merge_count": merges.size // 2}
