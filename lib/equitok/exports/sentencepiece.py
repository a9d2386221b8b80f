"""SentencePiece's `.model` file, for Unigram and for BPE over characters."""

from __future__ import annotations

from dataclasses import replace
from itertools import count

from equitok.exports.added_tokens import unsupported_options
from equitok.exports.merge_order import some_of, unmade_tokens
from equitok.exports.obstacles import Obstacle, algorithm_setting, no_rewriter, split_setting, that_apply
from equitok.exports.registry import ModelIds
from equitok.formats.sentencepiece import is_model, pieces, to_model
from equitok.model.definition import Definition
from equitok.model.spelling import spellings
from equitok.storage.locations import Location

RUNTIME = "SentencePiece"
ADVICE = "Use another --format, or train with --recipe compact."


def obstacles(definition: Definition) -> list[Obstacle]:
    """Returns why SentencePiece would give other ids."""
    spacing = definition.scheme.spacing
    # A model from SentencePiece is encoded as that library does, unless a class of transformers spaces text otherwise.
    if definition.inherited.sentencepiece is not None and (not spacing or spacing.in_normalizer):
        return _added_token_obstacles(definition)
    if definition.byte_level:
        reason = "its tokens are whole characters, and this tokenizer is byte-level"
        return that_apply([no_rewriter(definition), (True, Obstacle(reason, algorithm_setting(definition)))])
    if definition.matching == "other":
        return [Obstacle("it runs only BPE and Unigram")]
    vocabulary = definition.vocabulary
    no_fallback = "this tokenizer has no byte fallback, and the two treat unknown text differently"
    found = that_apply(
        [
            no_rewriter(definition),
            (b"\0" in b"".join(vocabulary.tokens), Obstacle("its tokens cannot hold U+0000")),
            (len(vocabulary.fallback) < 256, Obstacle(no_fallback)),
            (definition.scheme.normalizer, Obstacle("it does not run this normaliser", "normalizer", partial=True)),
        ]
    )
    return [*found, *matching_obstacles(definition), *_score_obstacles(definition), *_added_token_obstacles(definition)]


def build(definition: Definition, model: ModelIds) -> dict[str, bytes]:
    """Returns the file."""
    return {"": to_model(_with_unknown(definition))}


def is_export(file: Location, suffix: str) -> bool:
    """Returns whether the file is a SentencePiece model."""
    with file.open("rb") as source:
        return is_model(source.read(64))


def matching_obstacles(definition: Definition) -> list[Obstacle]:
    """Returns the differences in spacing, splitting and merging. llama.cpp's copy of SentencePiece has them too."""
    spacing, rule, vocabulary = definition.scheme.spacing, definition.scheme.split, definition.vocabulary
    # Cutting before each space changes nothing if no token has a space after its first byte.
    is_idle = rule.family == "each_space" and not any(b" " in token[1:] for token in vocabulary.ids)
    if rule.family != "none" and not is_idle:
        return [Obstacle("it has no split rule", split_setting(definition))]
    prefix = Obstacle("it puts a space even before a text that starts with one", partial=True)
    collapse = Obstacle("it collapses only spaces, and no other whitespace", partial=True)
    found = that_apply([(spacing.prefix in ("missing", "first"), prefix), (spacing.collapse == "whitespace", collapse)])
    return found if vocabulary.scores else _merge_obstacles(definition) + found


def _merge_obstacles(definition: Definition) -> list[Obstacle]:
    fallback = set(definition.vocabulary.fallback.values())
    if any(not fallback.isdisjoint(pair) for pair in definition.vocabulary.merges):
        return [Obstacle("it does not merge fallback bytes")]
    scores = [score for _, score, _ in pieces(definition)]
    # SentencePiece would join two parts. It leaves three or more, which is wrong only under `ignore_merges`.
    broken = [
        token
        for token, ids in unmade_tokens(definition, lambda index: -scores[index]).items()
        if fallback.isdisjoint(ids) and (len(ids) == 2 or definition.inherited.ignore_merges)
    ]
    if not broken:
        return []
    return [Obstacle(f"it joins any two tokens that spell a third, and the merges do not make {some_of(broken)}")]


def _with_unknown(definition: Definition) -> Definition:
    """SentencePiece needs an unknown token. `to_model` would call it `<unk>`, which may be an ordinary token here."""
    if definition.vocabulary.unknown is not None or b"<unk>" not in definition.vocabulary.ids:
        return definition
    vocabulary, taken = definition.vocabulary.copy(), set(spellings(definition))
    vocabulary.unknown = vocabulary.reserve()
    vocabulary.names[vocabulary.unknown] = next(name for n in count() if (name := f"<unk{n}>") not in taken)
    return replace(definition, vocabulary=vocabulary)


def _score_obstacles(definition: Definition) -> list[Obstacle]:
    if definition.matching != "unigram":
        return []
    vocabulary = definition.vocabulary
    has_fractions = any(vocabulary.scores[index] % 1 for index in vocabulary.ids.values())
    matches_byte_names = any(vocabulary.tokens[index] for index in vocabulary.fallback.values())
    rounding = Obstacle("it rounds sums of these scores to 32 bits, which breaks ties another way", partial=True)
    byte_names = Obstacle("it does not take the text '<0x41>' for a byte", partial=True)
    return that_apply([(has_fractions, rounding), (matches_byte_names, byte_names)])


def _added_token_obstacles(definition: Definition) -> list[Obstacle]:
    """SentencePiece never looks for special tokens. It looks for other added tokens after it has added spaces."""
    inherited = definition.inherited
    early = [token for token in inherited.added if token not in inherited.normalized or inherited.sentencepiece is None]
    if early and definition.matching == "unigram":
        return [Obstacle(f"it lets the added token {early[0]!r} compete with the others", "added_tokens", partial=True)]
    if early and definition.scheme.spacing.prefix != "never":
        return [Obstacle(f"it puts no space after the added token {early[0]!r}", "added_tokens", partial=True)]
    return unsupported_options(definition, specials=False)
