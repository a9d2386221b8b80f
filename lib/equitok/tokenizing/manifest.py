"""The manifest of token shards, and what the user is told of it."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from equitok.core.columns import aligned
from equitok.core.progress import log
from equitok.core.version import __version__
from equitok.tokenizing.blends import language_parts
from equitok.tokenizing.receipts import Receipt, files_of, language_totals, shards_of
from equitok.tokenizing.validation import LEAST_DOCUMENTS

FORMAT_VERSION = 2

_ACCOUNTS = ("read", "documents", "empty", "rejected", "tokens")
_COUNTS = (
    *_ACCOUNTS,
    *("validation_documents", "validation_tokens", "chats", "unmasked_chats", "lossy_documents", "lost_bytes"),
)


def build(
    description: Mapping[str, Any], receipts: Sequence[Receipt], temperature: float | None, other_files: Iterable[str]
) -> dict[str, Any]:
    """Returns the manifest of the receipts' shards. `temperature` is that of the blends, or None if there are none."""
    shards = shards_of(receipts)
    parts = {} if temperature is None else language_parts(shards, temperature)
    languages = {
        lang: {name: counts[name] for name in _COUNTS} | parts.get(lang, {})
        for lang, counts in language_totals(receipts).items()
    }
    facts = [{name: value for name, value in shard.items() if name not in ("name", "files")} for shard in shards]
    return {
        "format_version": FORMAT_VERSION,
        "kind": "tokens",
        "versions": {"equitok": __version__},
        "bos_id": None,
        "allow_special": False,
        "validation": None,
        "temperature": temperature,
        **description,
        **{name: sum(counts[name] for counts in languages.values()) for name in _COUNTS},
        "languages": languages,
        "shards": {
            name: {**about, "bytes": size}
            for shard, about in zip(shards, facts, strict=True)
            for name, size in shard["files"].items()
        },
        "files": [*files_of(receipts), *other_files],
    }


def log_warnings(manifest: Mapping[str, Any]) -> None:
    """Warns of text that the tokenizer lost, of languages with no validation, and of chats with no mask."""
    for lang, counts in manifest["languages"].items():
        if counts["lossy_documents"]:
            lost, lossy, documents = (f"{counts[name]:,}" for name in ("lost_bytes", "lossy_documents", "documents"))
            message = "The tokenizer loses text in %s: %s bytes, in %s of %s documents, do not come back in decoding."
            log.warning(message, lang, lost, lossy, documents)
        if manifest["validation"] and counts["documents"] and not counts["validation_documents"]:
            message = "%s has no validation documents. It needs at least %d documents, and two different texts."
            log.warning(message, lang, LEAST_DOCUMENTS)
    if manifest["unmasked_chats"] and manifest["format"] == "delta":
        message = "%s chats have no assistant_mask: the template has no generation tags, and no header before answers."
        log.warning(message, f"{manifest['unmasked_chats']:,}")


def summary(manifest: Mapping[str, Any]) -> str:
    """Returns a table of each language's records and tokens, and of its part in the training blend."""
    formats = dict.fromkeys(_ACCOUNTS, ",")
    if manifest["validation"]:
        formats["validation_tokens"] = ","
    if manifest["temperature"]:
        formats |= {"part": ".2%", "epochs": ",.2f"}
    rows = [["language", *(name.replace("_", " ") for name in formats)]]
    for lang, figures in [*manifest["languages"].items(), ("all", manifest)]:
        cells = (format(figures[name], form) if name in figures else "" for name, form in formats.items())
        rows.append([lang or "(none)", *cells])
    return aligned(rows)
