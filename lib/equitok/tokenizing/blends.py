"""Megatron's blends: lists of shards, each with the weight by which samples are drawn from it."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from equitok.core.progress import log
from equitok.tokenizing.receipts import Shard

TRAIN, VALIDATION = "train.blend", "validation.blend"


def language_parts(shards: Iterable[Shard], temperature: float) -> dict[str, dict[str, float]]:
    """Returns each language's `part` of the training samples, and its `epochs`.

    A part follows the language's training tokens to the power 1 / temperature. The epochs say how often the
    language's text is seen in a run of as many tokens as all training shards hold.
    """
    tokens = _tokens(shard for shard in shards if not shard["validation"])
    total = tokens.total()
    weights = {lang: (count / total) ** (1 / temperature) for lang, count in tokens.items()}
    parts = {lang: weight / sum(weights.values()) for lang, weight in weights.items()}
    return {lang: {"part": part, "epochs": part * total / tokens[lang]} for lang, part in parts.items()}


def blend_files(shards: Sequence[Shard], temperature: float, folder: str) -> dict[str, str]:
    """Returns the text of each blend file by its name. `folder` is the absolute path or the URI of the shards.

    Both blends weigh the languages alike. A blend that would have no shard is left out.
    """
    prefix = re.sub("^s3[an]://", "s3://", folder) + "/"
    if re.search(r"\s", prefix):
        log.warning("A blend cannot hold a path with white space, so start Megatron in the folder %s.", folder)
        prefix = "./"
    parts, files = language_parts(shards, temperature), {}
    for name, validation in ((TRAIN, False), (VALIDATION, True)):
        # Megatron loops for ever on a shard with no tokens.
        chosen = [each for each in shards if each["validation"] == validation and each["tokens"]]
        chosen = [each for each in chosen if each["lang"] in parts]
        tokens = _tokens(chosen)
        weights = [parts[each["lang"]]["part"] * each["tokens"] / tokens[each["lang"]] for each in chosen]
        if total := sum(weights):
            pairs = zip(weights, chosen, strict=True)
            files[name] = "".join(f"{weight / total:.10g} {prefix}{shard['name']}\n" for weight, shard in pairs)
    return files


def _tokens(shards: Iterable[Shard]) -> Counter[str]:
    """Returns the tokens of each language that has any."""
    tokens: Counter[str] = Counter()
    for shard in shards:
        tokens[shard["lang"]] += shard["tokens"]
    return +tokens
