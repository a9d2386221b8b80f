"""tiktoken's rank file, with a JSON file for the other arguments of `tiktoken.Encoding`."""

from __future__ import annotations

import re
from base64 import b64encode
from itertools import pairwise

from equitok.exports.added_tokens import unsupported_options
from equitok.exports.json import has_keys
from equitok.exports.merge_order import makes_every_token, some_of, unmade_tokens
from equitok.exports.obstacles import Obstacle, added_setting, algorithm_setting, no_rewriter, that_apply
from equitok.exports.registry import ModelIds
from equitok.exports.split_rules import matches_everything, one_pattern
from equitok.formats.folder import dump
from equitok.formats.json_files import MARK, VERSION
from equitok.model.definition import Definition
from equitok.storage.locations import Location
from equitok.text.patterns import to_tiktoken

RUNTIME = "tiktoken"
ADVICE = "Use --format json instead."

_BYTES_OF_UTF8 = [bytes([byte]) for byte in (*range(0xC0), *range(0xC2, 0xF5))]


def obstacles(definition: Definition) -> list[Obstacle]:
    """Returns why tiktoken would give other ids."""
    scheme = definition.scheme
    found = that_apply([no_rewriter(definition), (scheme.normalizer, Obstacle("it has no normaliser", "normalizer"))])
    if definition.matching != "merges":
        return [*found, Obstacle("it runs only byte-level BPE", algorithm_setting(definition))]
    pattern, known = one_pattern(scheme.split), definition.vocabulary.ids
    has_gaps = pattern and scheme.split.chain and not matches_everything(pattern)
    found += that_apply(
        [
            (scheme.spacing, Obstacle("it puts no space before a text")),
            (not all(map(known.__contains__, _BYTES_OF_UTF8)), Obstacle("it fails on a byte that has no token")),
            (not pattern, Obstacle("it splits text by exactly one regular expression")),
            (re.search(r"\[:\^?\w+:]", pattern or ""), Obstacle("its POSIX classes hold only ASCII", "split_pattern")),
            (has_gaps, Obstacle("it drops the text that the split rule does not match", "split_pattern")),
        ]
    )
    return [*(found or _merge_obstacles(definition)), *_added_token_obstacles(definition)]


def build(definition: Definition, model: ModelIds) -> dict[str, bytes]:
    """Returns the two files.

    To tiktoken every added token is special. `allowed_special` lists those that ordinary text should yield.
    """
    tokens = enumerate(definition.vocabulary.tokens)
    ranks = b"".join(b"%s %d\n" % (b64encode(token), index) for index, token in tokens if token)
    arguments = {
        MARK: {"version": VERSION},
        "pat_str": to_tiktoken(one_pattern(definition.scheme.split) or ""),
        "special_tokens": definition.added,
        "allowed_special": list(definition.inherited.added),
    }
    return {".json": dump(arguments, 2), "": ranks}


def is_export(file: Location, suffix: str) -> bool:
    """Returns whether the file holds ranks or, under the suffix, the arguments that Equitok wrote for them."""
    if suffix:
        return has_keys(file, MARK, "pat_str")
    with file.open("rb") as ranks:
        starts_with_rank = re.match(rb"[\w+/]+=* \d+\n", ranks.read(1024))
    return bool(starts_with_rank) and is_export(file.with_name(f"{file.name}.json"), ".json")


def _added_token_obstacles(definition: Definition) -> list[Obstacle]:
    for shorter, longer in pairwise(sorted(definition.added)):
        if longer.startswith(shorter):
            reason = f"it confuses the added token {longer!r} with its start, {shorter!r}"
            return [Obstacle(reason, added_setting(definition, longer), partial=True)]
    return unsupported_options(definition)


def _merge_obstacles(definition: Definition) -> list[Obstacle]:
    """tiktoken looks each whole word up first, and then merges in the order of ids."""
    vocabulary, whole_words = definition.vocabulary, definition.inherited.ignore_merges
    if vocabulary.scores:
        scores = [score for score, token in zip(vocabulary.scores, vocabulary.tokens, strict=True) if len(token) > 1]
        if any(later >= earlier for earlier, later in pairwise(scores)):
            return [Obstacle("the tokens' scores are not in the order of their ids")]
        if whole_words:
            return []
    elif makes_every_token(vocabulary):
        return []
    broken = [token for token, ids in unmade_tokens(definition, float).items() if len(ids) == 2 or not whole_words]
    return [Obstacle(f"merging in the order of ids does not make {some_of(broken)}")] if broken else []
