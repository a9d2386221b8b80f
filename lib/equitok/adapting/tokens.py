"""Matches the tokens of a new tokenizer with the rows of a model, by the text that they stand for and never by id."""

from __future__ import annotations

import unicodedata
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

from equitok.core.errors import EquitokError
from equitok.model.definition import Definition
from equitok.runtime import Tokenizer
from equitok.text.rewriter.replacer import Replacer
from equitok.text.strings import pack

Key = tuple[str, bytes]
"""What a token stands for: the `name` of an added or unused token, a fallback `byte`, or the `text` that it matches."""


@dataclass(frozen=True)
class TokenMap:
    """Says where each of the adapted model's `rows` comes from. Ids not listed here get the mean row."""

    rows: int
    kept: dict[int, int]
    """The old id for each new id whose rows are copied."""
    pieces: dict[int, list[int]]
    """For a new token, the old ids that spell it."""
    scripts: dict[int, str]
    """The script of each new ordinary token that has pieces, from the most frequent token to the rarest."""
    new_scripts: frozenset[str]
    """The scripts of letters among those that under 2% of the model's own tokens are in."""
    old_ids: frozenset[int]
    """The ids of the model's tokens, without its padding rows."""

    @classmethod
    def between(cls, old: Definition, new: Definition, old_rows: int, rows: int) -> TokenMap:
        """Takes the two tokenizers, and the number of rows that the model has and is to have.

        Raises EquitokError if `old` has ordinary tokens that the model has no rows for.
        """
        if any(old.vocabulary.tokens[old_rows:]):
            raise EquitokError(
                f"The model has {old_rows:,} embedding rows, but the tokenizer in its folder has "
                f"{len(old.vocabulary.tokens):,} tokens. That folder must hold the tokenizer it was trained with."
            )
        old_keys = _meanings(old, old.vocabulary.tokens)[:old_rows]
        new_keys = _meanings(new, _as_old_tokenizer_sees(old, new))
        known: dict[Key, int] = {}
        for rank in range(max(map(len, old_keys))):  # where tokens share a key, it goes to the one that ranks it best
            for index, keys in enumerate(old_keys):
                if rank < len(keys):
                    known.setdefault(keys[rank], index)
        old_ids = frozenset(index for index, keys in enumerate(old_keys) if keys)

        kept, texts = {}, {}
        for index, keys in enumerate(new_keys + [[]] * (rows - len(new_keys))):
            if found := [known[key] for key in keys if key in known]:
                kept[index] = found[0]
            elif keys:
                texts[index] = keys[0][1]
            elif index < old_rows and index not in old_ids:  # padding in both
                kept[index] = index
        kept |= {after: before for after, before in _renamed(old, new, kept).items() if before < old_rows}
        texts = {index: text for index, text in texts.items() if index not in kept}
        usable = old_ids - {old.vocabulary.unknown}
        spelled = zip(texts, Tokenizer.from_definition(old).encode_words(list(texts.values())), strict=True)
        pieces = {index: [piece for piece in ids if piece in usable] for index, ids in spelled}
        pieces = {index: ids for index, ids in pieces.items() if ids}
        # BPE learns common tokens first. Where a vocabulary has scores, those say which tokens are common.
        scores = new.vocabulary.scores or [0.0] * rows
        ordinary = sorted(pieces.keys() - new.added.values(), key=lambda index: (-scores[index], index))
        scripts = {index: _script(texts[index]) for index in ordinary}
        old_scripts = Counter(map(_script, old.vocabulary.ids))
        new_scripts = {name for name in scripts.values() if len(name) > 1 and old_scripts[name] < len(old_ids) / 50}
        return cls(rows, kept, pieces, scripts, frozenset(new_scripts), old_ids)


def _script(text: bytes) -> str:
    """The script of the first letter, such as LATIN. Without a letter, the last character's category, such as P."""
    characters = text.decode(errors="replace")
    for character in characters:
        if unicodedata.category(character)[0] in "LM":
            return unicodedata.name(character, "").partition(" ")[0]
    return unicodedata.category(characters[-1])[0]


def _meanings(definition: Definition, texts: list[bytes]) -> list[list[Key]]:
    """Returns the keys that each id can be matched by, best first. A padding id has none."""
    vocabulary = definition.vocabulary
    keys: list[list[Key]] = [[("text", text)] if text else [] for text in texts]
    for byte, index in vocabulary.fallback.items():
        keys[index] = [("byte", bytes([byte])), ("text", bytes([byte]))]
    for index, name in vocabulary.names.items():
        keys[index].insert(0, ("name", name.encode()))
    for name, index in definition.added.items():
        keys[index].insert(0, ("name", name.encode()))
        if name not in definition.specials:
            keys[index].append(("text", name.encode()))
    return keys


def _renamed(old: Definition, new: Definition, kept: dict[int, int]) -> dict[int, int]:
    """Returns the old id of each special token that has the same role under another name.

    No row is given twice, because a pad token with the output row of the end token would take half of its probability.
    """
    pairs: dict[int, int] = {}
    taken = set(kept.values())
    for role in ("eos", "bos", "pad", "unk"):
        before, after = role_id(old, role), role_id(new, role)
        if before is not None and after is not None and before not in taken and after not in kept | pairs:
            pairs[after] = before
            taken.add(before)
    return pairs


def role_id(definition: Definition, role: str) -> int | None:
    """Returns the id of the token that is `bos`, `eos`, `pad` or `unk`, or None if there is none."""
    return definition.specials.get(definition.roles.get(role, ""))


def _as_old_tokenizer_sees(old: Definition, new: Definition) -> list[bytes]:
    """The new tokens' bytes, with the new rewriter undone and the old one applied."""
    texts, before, after = new.vocabulary.tokens, old.scheme.rewrite, new.scheme.rewrite
    if before is not None and after is not None and before.rules == after.rules:
        return texts
    texts = texts if after is None else _replace(after.backward, texts)
    return texts if before is None else _replace(before.forward, texts)


def _replace(replacer: Replacer, texts: list[bytes]) -> list[bytes]:
    replaced = replacer.apply(pack(texts))
    data = bytes(replaced.data)
    return [data[start:end] for start, end in pairwise(replaced.offsets.tolist())]
