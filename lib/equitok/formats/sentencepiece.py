"""Reads and writes SentencePiece's `.model` file. The field numbers are those of its sentencepiece_model.proto."""

from __future__ import annotations

import base64
import json
import struct
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from equitok.core.errors import EquitokError
from equitok.formats.json_steps import Json
from equitok.formats.protobuf import BYTES, FIXED32, VARINT, Field, read_fields, write_fields
from equitok.formats.roles import SENTENCEPIECE_ROLES
from equitok.formats.tokenizer_config import added_tokens, with_added, with_config
from equitok.model.definition import Definition, Inherited, Scheme
from equitok.model.scores import listed_merges
from equitok.model.spelling import spellings
from equitok.model.vocabulary import Vocabulary
from equitok.text.normalizer import Normalizer
from equitok.text.spacing import MARKER, Spacing
from equitok.text.splitter import SplitRule

NORMAL, UNKNOWN, CONTROL, USER_DEFINED, UNUSED, BYTE = range(1, 7)

Piece = tuple[str, float, int]
"""A spelling, a score and a type."""

_PIECES, _TRAINER, _NORMALIZER, _SELF_TEST = range(1, 5)
_MODEL_TYPE, _VOCAB_SIZE, _SPACE_AS_SUFFIX, _BYTE_FALLBACK = 3, 4, 24, 35
_NAME, _CHARSMAP, _DUMMY_PREFIX, _REMOVE_EXTRA, _ESCAPE = range(1, 6)
_UNIGRAM, _BPE = 1, 2
_ROLE_FIELDS = {"unk": (40, 45), "bos": (41, 46), "eos": (42, 47), "pad": (43, 48)}
"""The numbers of the trainer's fields that hold each role's id and its piece."""


def _values(message: Any) -> dict[int, Any]:
    return {number: value for number, _, value in read_fields(message)}


def is_model(data: bytes) -> bool:
    """Whether these bytes begin as a SentencePiece model does: with a piece that has a spelling."""
    return len(data) > 4 and data[0] == data[2] == 10 and data[3] + 2 <= data[1] and not data.lstrip().startswith(b"{")


def _user_defined_score(token: bytes) -> float:
    """Returns the score that Unigram gives a user-defined piece. A space counts as the three bytes of U+2581."""
    return float(np.float32(0.1 * (len(token) + 2 * token.count(b" ") - 1)))


@dataclass(frozen=True)
class ModelFile:
    """What a `.model` file says. `rest` is the file without its pieces."""

    pieces: list[Piece]
    is_unigram: bool
    scheme: Scheme
    roles: dict[str, str]
    user_defined: list[str]
    rest: bytes

    @classmethod
    @lru_cache(maxsize=1)  # a folder's model is looked at each time that the folder is located
    def read(cls, data: bytes) -> ModelFile:
        """Raises EquitokError for a kind of model that Equitok cannot run."""
        fields = list(read_fields(data))
        listed: list[Piece] = [
            (piece[1].decode(), struct.unpack("<f", piece.get(2, bytes(4)))[0], piece.get(3, NORMAL))
            for piece in (_values(value) for number, _, value in fields if number == _PIECES)
        ]
        rest = write_fields(field for field in fields if field[0] not in (_PIECES, _SELF_TEST))
        trainer, normalizer = (_values(_values(rest).get(number, b"")) for number in (_TRAINER, _NORMALIZER))
        if (model_type := trainer.get(_MODEL_TYPE, _UNIGRAM)) not in (_UNIGRAM, _BPE):
            raise EquitokError(
                "It is a word or character model, and Equitok runs only SentencePiece's Unigram and BPE."
            )
        if trainer.get(_SPACE_AS_SUFFIX):
            raise EquitokError(
                "It was trained with treat_whitespace_as_suffix, which neither Equitok nor tokenizer.json can follow. "
                "Use the sentencepiece package, or train the model again without that option."
            )
        user_defined = [name for name, _, kind in listed if kind == USER_DEFINED]
        named = {role: trainer[field].decode() for role, (_, field) in _ROLE_FIELDS.items() if field in trainer}
        specials = {name for name, _, kind in listed if kind in (UNKNOWN, CONTROL)}
        roles = {role: token for role, token in (SENTENCEPIECE_ROLES | named).items() if token in specials}
        return cls(listed, model_type == _UNIGRAM, _scheme(normalizer, user_defined), roles, user_defined, rest)


def from_model(data: bytes, config: Json) -> Definition:
    """Reads a model. `config` is the tokenizer_config.json beside it, or {}.

    Raises EquitokError for a model that Equitok would not encode as SentencePiece does.
    """
    model = ModelFile.read(data)
    listed, unigram, scheme = model.pieces, model.is_unigram, model.scheme
    if not unigram:
        _check_merges(listed)
    vocabulary = _vocabulary(listed, unigram, scheme.spacing.marker)
    # BPE finds its user-defined pieces before it merges, so they become added tokens. Unigram only scores them high.
    kinds = (UNKNOWN, CONTROL) if unigram else (UNKNOWN, CONTROL, USER_DEFINED)
    own = [
        {"content": name, "special": kind != USER_DEFINED}
        for index, (name, _, kind) in enumerate(listed)
        if kind in kinds and index not in vocabulary.names
    ]
    added = added_tokens(own, config, {name: index for index, (name, _, _) in enumerate(listed)})
    for token in added:
        is_piece = token["id"] < len(listed) and listed[token["id"]][2] == USER_DEFINED and not token["special"]
        token["normalized"] = is_piece and not unigram
        while token["id"] >= len(vocabulary.tokens):
            vocabulary.reserve()
    inherited = Inherited(sentencepiece=base64.b64encode(model.rest).decode())
    bare = Definition(scheme, vocabulary, "unigram" if unigram else "character_merges", inherited=inherited)
    definition = with_config(with_added(bare, added), config)
    roles = model.roles | definition.roles
    adds = {role: role in roles and bool(config.get(f"add_{role}_token")) for role in ("bos", "eos")}
    return replace(definition, roles=roles, add_bos=adds["bos"], add_eos=adds["eos"])


def _check_merges(listed: list[Piece]) -> None:
    """SentencePiece can merge through an unused piece, or from a character that is no piece. The C core cannot."""
    normal = {name for name, _, kind in listed if kind == NORMAL}
    known = normal | {name for name, _, kind in listed if kind == USER_DEFINED}
    for name, _, kind in listed:
        if kind == UNUSED or (kind == NORMAL and not known.issuperset(name[:1] + name[-1:])):
            for halves in ((name[:cut], name[cut:]) for cut in range(1, len(name))):
                if all(half in normal or len(half) == 1 for half in halves) and (
                    kind == UNUSED or not known.issuperset(halves)
                ):
                    fault = "is marked unused" if kind == UNUSED else "is made of a character that is no piece"
                    raise EquitokError(
                        f"Its piece {name!r} {fault}, so Equitok would give other ids. Remove the piece."
                    )


def _scheme(spec: dict[int, Any], user_defined: list[str]) -> Scheme:
    marker = bool(spec.get(_ESCAPE, True))
    prefixes, collapses = spec.get(_DUMMY_PREFIX, True), spec.get(_REMOVE_EXTRA, True)
    spacing = Spacing(marker, "always" if prefixes else "never", "spaces" if collapses else "never")
    charsmap = base64.b64encode(spec.get(_CHARSMAP, b"")).decode()
    step = {"type": "Precompiled", "precompiled_charsmap": charsmap, "protected": user_defined}
    normalizer = Normalizer((json.dumps(step, sort_keys=True),)) if charsmap else None
    return Scheme(SplitRule("none"), normalizer, None, replace(spacing, in_normalizer=bool(spacing)))


def _vocabulary(listed: list[Piece], unigram: bool, marker: bool) -> Vocabulary:
    vocabulary = Vocabulary([b""] * len(listed), [], [score for _, score, _ in listed])
    for index, (name, _, kind) in enumerate(listed):
        token = (name.replace(MARKER, " ") if marker else name).encode()
        if kind == BYTE:
            vocabulary.fallback[int(name[3:-1], 16)] = index
        elif kind == UNKNOWN:
            vocabulary.unknown = index
        elif kind == UNUSED or (kind != CONTROL and marker and " " in name):  # by then, no text has a plain space
            vocabulary.names[index] = name
        elif kind == NORMAL or (kind == USER_DEFINED and unigram):
            vocabulary.tokens[index] = token
            if kind == USER_DEFINED:
                vocabulary.scores[index] = _user_defined_score(token if marker else token.replace(b" ", b"_"))
    if not unigram:
        vocabulary.merges = listed_merges(vocabulary)
    return vocabulary


def pieces(definition: Definition) -> list[Piece]:
    """Returns each id as a piece. Without an unknown token, `<unk>` is appended, since most readers want one.

    A BPE token with no score of its own scores minus the rank of its first merge.
    """
    vocabulary, names = definition.vocabulary, spellings(definition)
    scores = list(vocabulary.scores) or [0.0] * len(names)
    for rank, (left, right) in reversed([] if vocabulary.scores else list(enumerate(vocabulary.merges))):
        scores[vocabulary.ids[vocabulary.tokens[left] + vocabulary.tokens[right]]] = -float(rank)
    kinds = [NORMAL if token else UNUSED for token in vocabulary.tokens]
    for index, token in enumerate(vocabulary.tokens if definition.matching == "unigram" else ()):
        if token and scores[index] >= 0 and scores[index] == _user_defined_score(token):
            kinds[index] = USER_DEFINED
    unknown = definition.specials.get("<unk>") if vocabulary.unknown is None else vocabulary.unknown
    for kind, ids in (
        (USER_DEFINED, definition.inherited.added.values()),
        (CONTROL, definition.specials.values()),
        (BYTE, vocabulary.fallback.values()),
        (UNKNOWN, [] if unknown is None else [unknown]),
    ):
        for index in ids:
            kinds[index] = kind
    listed = [(name or f"<unused{index}>", scores[index], kinds[index]) for index, name in enumerate(names)]
    return [*listed, ("<unk>", 0.0, UNKNOWN)] if unknown is None else listed


def to_model(definition: Definition) -> bytes:
    """Returns a Unigram or character BPE tokenizer as a model. It does not check that the ids would be the same.

    Raises EquitokError for any other kind.
    """
    if definition.matching not in ("unigram", "character_merges"):
        raise EquitokError("SentencePiece holds only Unigram, and BPE over characters.")
    listed, spacing, normalizer = pieces(definition), definition.scheme.spacing, definition.scheme.normalizer
    old = list(read_fields(base64.b64decode(definition.inherited.sentencepiece or "")))
    trainer: dict[int, int | bytes] = {
        _MODEL_TYPE: _UNIGRAM if definition.matching == "unigram" else _BPE,
        _VOCAB_SIZE: len(listed),
        _BYTE_FALLBACK: bool(definition.vocabulary.fallback),
    }
    roles = definition.roles | {"unk": next(name for name, _, kind in listed if kind == UNKNOWN)}
    ids = {name: index for index, (name, _, kind) in enumerate(listed) if kind != NORMAL}
    for role, (id_field, piece_field) in _ROLE_FIELDS.items():
        piece = roles.get(role, SENTENCEPIECE_ROLES[role])
        trainer |= {id_field: ids.get(roles.get(role, ""), -1), piece_field: piece.encode()}
    charsmap = base64.b64decode(normalizer.to_json().get("precompiled_charsmap", "") if normalizer else "")
    flags = {
        _DUMMY_PREFIX: spacing.prefix != "never",
        _REMOVE_EXTRA: spacing.collapse != "never",
        _ESCAPE: spacing.marker,
    }
    name = {} if old else {_NAME: b"user_defined" if charsmap else b"identity"}
    written: list[Field] = [
        (
            _PIECES,
            BYTES,
            write_fields([(1, BYTES, name.encode()), (2, FIXED32, struct.pack("<f", score)), (3, VARINT, kind)]),
        )
        for name, score, kind in listed
    ]
    written += [_updated(old, _TRAINER, trainer), _updated(old, _NORMALIZER, {**name, _CHARSMAP: charsmap, **flags})]
    return write_fields([*written, *(field for field in old if field[0] not in (_TRAINER, _NORMALIZER))])


def _updated(fields: list[Field], number: int, values: dict[int, int | bytes]) -> Field:
    """Returns the field `number`, which is a message, with these values in place of the ones that it had."""
    old = b"".join(value for found, _, value in fields if found == number and isinstance(value, bytes))
    kept = [field for field in read_fields(old) if field[0] not in values]
    new = [(key, BYTES if isinstance(value, bytes) else VARINT, value) for key, value in values.items()]
    return number, BYTES, write_fields([*kept, *new])
