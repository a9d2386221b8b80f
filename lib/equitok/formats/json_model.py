"""Converts between a `Vocabulary` and the `model` of tokenizer.json."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from itertools import pairwise
from operator import itemgetter

from equitok.core.errors import EquitokError
from equitok.formats.json_steps import Json
from equitok.model.definition import Definition, Matching, Scheme
from equitok.model.scores import file_scores, is_never_chosen, listed_merges
from equitok.model.spelling import byte_name, spellings
from equitok.model.vocabulary import Vocabulary, unspell
from equitok.text.spacing import MARKER

_ANY_LENGTH = 2**31 - 1


def ids_of(model: Json) -> dict[str, int]:
    """Returns the id of each spelling."""
    vocab = model["vocab"]
    return vocab if isinstance(vocab, dict) else {spelling: index for index, (spelling, _) in enumerate(vocab)}


def read_matching(model: Json, byte_level: bool) -> Matching:
    """Returns the model's kind. Raises EquitokError, naming the kind, if only `tokenizers` can run it."""
    kind = model.get("type") or ("BPE" if "merges" in model else "Unigram" if "unk_id" in model else "WordPiece")
    for option in ("dropout", "continuing_subword_prefix", "end_of_word_suffix"):
        if model.get(option):
            raise EquitokError(f"It has a {kind} model with {option}.")
    if kind == "BPE" and (byte_level or not model.get("ignore_merges")):
        return "merges" if byte_level else "character_merges"
    if kind == "Unigram" and not byte_level:
        return "unigram"
    if kind == "WordPiece" and byte_level and model["max_input_chars_per_word"] >= _ANY_LENGTH:
        return "longest"
    raise EquitokError(f"It has a {kind} model{' over bytes' if byte_level else ''}.")


def read_vocabulary(model: Json, matching: Matching, scheme: Scheme, added: Mapping[str, int]) -> Vocabulary:
    """Reads the model. `added` has the added tokens' ids. Raises EquitokError if only `tokenizers` can run it."""
    vocab = ids_of(model)
    size = max(len(model["vocab"]), max([*vocab.values(), *added.values()]) + 1)
    vocabulary = Vocabulary([b""] * size, [])
    pairs = [pair.split(" ") if isinstance(pair, str) else pair for pair in model.get("merges", [])]
    vocabulary.merges = [(vocab[left], vocab[right]) for left, right in pairs]
    unknown = model.get("unk_token")
    vocabulary.unknown = model.get("unk_id") if matching == "unigram" else vocab.get(unknown) if unknown else None
    if model.get("byte_fallback"):
        vocabulary.fallback = {byte: vocab[byte_name(byte)] for byte in range(256) if byte_name(byte) in vocab}
    reserved = {*added, *map(byte_name, vocabulary.fallback)}
    if matching == "unigram":
        vocabulary.scores = [*(score for _, score in model["vocab"]), *[0.0] * (size - len(model["vocab"]))]
        characters = {spelling: vocabulary.scores[index] for spelling, index in vocab.items() if len(spelling) == 1}
        scored = (spelling for spelling in reserved if spelling in vocab)
        unmatched = {name for name in scored if is_never_chosen(name, vocabulary.scores[vocab[name]], characters)}
    else:
        unmatched = reserved - _matchable(model, matching, scheme, reserved, pairs) if matching != "other" else reserved
    byte_level, marker = matching in ("merges", "longest"), scheme.spacing.marker or matching == "other"
    for spelling, index in vocab.items():
        if spelling in unmatched:
            continue
        if byte_level:
            with suppress(UnicodeEncodeError):
                vocabulary.tokens[index] = unspell(spelling)
        elif not (marker and " " in spelling):
            vocabulary.tokens[index] = (spelling.replace(MARKER, " ") if marker else spelling).encode()
        if not vocabulary.tokens[index] and spelling not in reserved:
            vocabulary.names[index] = spelling
    if matching != "other":
        _check_unknown(vocabulary, matching, scheme, len(vocab) < len(model["vocab"]))
    return vocabulary


def _matchable(model: Json, matching: Matching, scheme: Scheme, names: set[str], pairs: list[list[str]]) -> set[str]:
    """Returns the `names` that the model can also give for ordinary text: as a character, a merge or a whole word."""
    if matching == "longest":
        return names
    found = {name for name in names if len(name) == 1 and (matching != "merges" or "!" <= name <= "~")}
    if not names.isdisjoint(model["vocab"]):
        found.update(name for left, right in pairs for name in (left, right, left + right) if name in names)
    if model.get("ignore_merges"):
        found.update(name for name in names if name.isascii() and scheme.split.split(name) == [name])
    return found


def _check_unknown(vocabulary: Vocabulary, matching: Matching, scheme: Scheme, has_twins: bool) -> None:
    """Raises EquitokError for the rare models whose handling of unknown text the C core does not follow.

    It also clears an unknown token that is really a fallback byte, as `write_model` writes for Unigram.
    """
    ids, fallback = vocabulary.ids, vocabulary.fallback
    used = [byte for byte in range(0xF5) if byte not in (0xC0, 0xC1)]
    lacking = [byte for byte in used if bytes([byte]) not in ids]
    if vocabulary.unknown in fallback.values():
        vocabulary.unknown = None
    merged = {index for pair in vocabulary.merges for index in pair} if fallback or vocabulary.names else set()
    faults = {
        "a token twice": has_twins,
        "merges of tokens that text never gives": not merged.isdisjoint([*fallback.values(), *vocabulary.names]),
        "no token for some bytes": matching == "longest" and lacking,
        "byte fallback for some bytes only": fallback
        and (lacking if matching == "merges" else any(byte not in fallback for byte in lacking)),
        "no token for a space": scheme.spacing.marker and b" " not in ids,
    }
    for fault, found in faults.items():
        if found:
            raise EquitokError(f"It has {fault}.")


def write_model(definition: Definition) -> Json:
    """Returns the `model`. Raises EquitokError if special tokens come before others under longest match."""
    vocabulary, spelled = definition.vocabulary, spellings(definition)
    if definition.matching == "longest":
        return _word_piece(definition)
    if definition.matching == "unigram":
        scores = file_scores(definition)
        # `tokenizers` wants an unknown token even where byte fallback leaves no use for one.
        unknown = vocabulary.fallback.get(0) if vocabulary.unknown is None else vocabulary.unknown
        vocab = [
            (spelled[index] or vocabulary.names.get(index, f"<unused{index}>"), score)
            for index, score in enumerate(scores)
        ]
        return {"type": "Unigram", "unk_id": unknown, "byte_fallback": bool(vocabulary.fallback), "vocab": vocab}
    return {
        "type": "BPE",
        "dropout": None,
        "unk_token": None if vocabulary.unknown is None else spelled[vocabulary.unknown],
        **dict.fromkeys(("continuing_subword_prefix", "end_of_word_suffix")),
        "fuse_unk": vocabulary.unknown is not None and definition.inherited.fuse_unknown,
        "byte_fallback": bool(vocabulary.fallback),
        "ignore_merges": definition.inherited.ignore_merges,
        "vocab": {spelling: index for index, spelling in enumerate(spelled) if spelling or index in vocabulary.names},
        # Merges are written as pairs. As a string "left right", one that starts with "#version" would be skipped.
        "merges": [(spelled[left], spelled[right]) for left, right in listed_merges(vocabulary)],
    }


def _word_piece(definition: Definition) -> Json:
    """Writes longest match as WordPiece. Special tokens stay out of its vocabulary, or any text could match them."""
    vocab = {spelling: index for index, spelling in enumerate(definition.vocabulary.spellings()) if spelling}
    vocab = dict(
        sorted(
            [*vocab.items(), *((name, index) for index, name in definition.vocabulary.names.items())], key=itemgetter(1)
        )
    )
    ids = [-1, *vocab.values(), *sorted(definition.added.values())]
    if any(after != before + 1 for before, after in pairwise(ids)):
        raise EquitokError("With longest match, special tokens must take the last ids. Turn specials_first off.")
    return {
        "type": "WordPiece",
        "unk_token": "[UNK]",  # never needed: every byte is a token
        "continuing_subword_prefix": "",
        "max_input_chars_per_word": _ANY_LENGTH,
        "vocab": vocab,
    }
