"""Decides which tokens are of each kind, and describes the worst."""

from collections.abc import Callable, Container
from typing import Any

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from equitok.evaluation.audit import personal
from equitok.evaluation.audit.evidence import NO_LINE, Evidence, gather
from equitok.evaluation.audit.forbidding import forbidding
from equitok.evaluation.audit.occurrences import Numbers
from equitok.evaluation.audit.personal import HIDDEN, blanked
from equitok.evaluation.audit.reachability import unreachable
from equitok.evaluation.audit.records import Records
from equitok.evaluation.audit.usage import FEW_DOCUMENTS, Usage
from equitok.evaluation.subjects import Subject
from equitok.runtime.display import readable

FORMAT_VERSION = 1
LEAST_USES = 50
LEAST_PERSONAL_USES = 5
SHOWN = 10

KINDS = {
    "unreachable": "no text encodes to",
    "unused": "never occur in this text",
    "broken_characters": "hold the end of one character and the start of another",
    "concentrated": f"are used {LEAST_USES} times or more, mostly in a few documents or in one repeated line",
    "personal": "look like part of an e-mail address, a phone number or a key",
}
"""Each kind, and the words that follow "tokens that" to say what it is."""

Audit = dict[str, Any]
_Mask = NDArray[np.bool_]

_BROKEN = r"^[\x80-\xbf]+[^\x80-\xbf]"
_LETTER = r"[0-9A-Za-z\xc3-\xe1\xe3-\xf4]"  # The first byte of a letter or digit. E2 starts mostly symbols.
_UNUSED_SEARCHED = 3000


def find(
    subject: Subject,
    records: Records,
    usage: Usage,
    shown: int = SHOWN,
    *,
    private: Container[bytes] | None = None,
    quote: bool = True,
) -> Audit:
    """Returns the audit as JSON, with the `shown` worst tokens of each kind. `usage` is the first pass over `records`.

    An audit that will be passed on takes `private`, a set of stripped lines. A token is then given by its id alone if
    it is one of those lines or looks personal. Without `quote`, no token has an example from the text, and a token of
    several words is given by its id too, since a few such tokens can spell a line.
    """
    tokens, uses = subject.tokens, usage.uses
    sizes = pc.binary_length(tokens.restored).to_numpy()
    has_letters = np.asarray(pc.match_substring_regex(tokens.restored, _LETTER), bool)
    common = tokens.is_ordinary & (uses >= LEAST_USES)
    in_few = common & (2 * usage.in_few_documents > uses)
    most = np.maximum(uses, usage.in_lines)
    suspected = np.where(common & ~in_few & (2 * usage.line_bound > most), usage.line, NO_LINE)
    in_personal = (usage.in_personal >= LEAST_PERSONAL_USES) & (2 * usage.in_personal > uses)
    found = {
        "unreachable": unreachable(subject, uses > 0),
        "unused": uses == 0,
        "broken_characters": np.asarray(pc.match_substring_regex(tokens.matched, _BROKEN), bool),
        "concentrated": in_few,
        "personal": personal.look_personal(tokens.restored) | in_personal & personal.could_identify(tokens.restored),
    }
    found = {kind: mask & tokens.is_ordinary for kind, mask in found.items()}

    def ranked(kind: str, clustered: Numbers) -> Numbers:
        """Returns a kind's ids, the worst first. `clustered` has each id's uses in its few documents or its line."""
        ids = np.flatnonzero(found[kind] & ~found["unreachable"] if kind == "unused" else found[kind])
        tenths = np.minimum(10 * clustered[ids] // np.maximum(uses[ids], 1), 9)
        first = {"broken_characters": uses[ids], "concentrated": tenths}.get(kind, has_letters[ids])
        return ids[np.lexsort((-uses[ids], -sizes[ids], -first.astype(np.int64)))]

    def is_hidden(token: int) -> bool:
        text = tokens.restored[token].as_py()
        if private is None:
            return False
        is_quotation = text.strip() in private or (not quote and len(text.split()) > 1)
        return is_quotation or found["personal"][token] or blanked(text) != text

    def spell(token: int) -> str:
        return HIDDEN if is_hidden(token) else readable(tokens.restored[token].as_py())

    needs_example = np.zeros(len(tokens), bool)
    for kind in ("broken_characters", "concentrated", "personal"):
        needs_example[ranked(kind, usage.in_few_documents)[:shown]] = quote
    evidence = gather(records, subject, suspected, needs_example & (uses > 0))
    found["concentrated"] = in_few | (2 * evidence.in_line > most)
    in_order = {kind: ranked(kind, np.where(in_few, usage.in_few_documents, evidence.in_line)) for kind in KINDS}

    longer = _longer_tokens(subject, uses > 0, in_order["unused"][: max(shown, _UNUSED_SEARCHED)], shown)
    worst = {kind: ids[:shown].tolist() for kind, ids in in_order.items()} | {"unused": list(longer)}
    reasons = _reasons(subject, usage, evidence, longer, spell)

    def describe(kind: str, token: int) -> dict[str, Any]:
        reason, example = reasons[kind](token)
        example = example if quote and not is_hidden(token) else None
        return {"id": token, "token": spell(token), "uses": int(uses[token]), "reason": reason, "example": example}

    removable = {
        kind: [token for token in ids if longer.get(token) is None and not is_hidden(token)]
        for kind, ids in worst.items()
    }
    return {
        "format_version": FORMAT_VERSION,
        "name": subject.name,
        "vocab_size": subject.vocab_size,
        "documents": sum(counts["documents"] for counts in usage.accounts.records.values()),
        "tokens": int(uses.sum()),
        "findings": {kind: np.flatnonzero(mask).tolist() for kind, mask in found.items()},
        "worst": {kind: [describe(kind, token) for token in ids] for kind, ids in worst.items()},
        "forbidden_tokens": forbidding(tokens, removable),
    }


def _longer_tokens(subject: Subject, used: _Mask, unused: Numbers, shown: int) -> dict[int, int | None]:
    """Picks `shown` of the `unused` ids, and maps each to a used token that contains it, or to None.

    BPE may need a token as a step to a longer one. Tokens that are no such step are worse, so they are picked first.
    """
    tokens = subject.tokens.restored
    by_merges = subject.definition.matching in ("merges", "character_merges")
    # The used tokens are searched as one string. The byte between them is one that UTF-8 never has.
    spelled = b"\xff".join(pc.filter(tokens, used).to_pylist()) if by_merges else b""
    alone: dict[int, int | None] = {}
    places: dict[int, int] = {}
    for token in unused.tolist():
        if len(alone) == shown:
            break
        if (place := spelled.find(tokens[token].as_py())) < 0:
            alone[token] = None
        else:
            places[token] = place
    ends = np.cumsum(pc.binary_length(tokens).to_numpy()[used] + 1)
    holders = np.flatnonzero(used)[np.searchsorted(ends, list(places.values()), "right")]
    return dict([*alone.items(), *zip(places, holders.tolist(), strict=True)][:shown])


def _reasons(
    subject: Subject, usage: Usage, evidence: Evidence, longer: dict[int, int | None], spell: Callable[[int], str]
) -> dict[str, Callable[[int], tuple[str, str | None]]]:
    """Returns, for each kind, a function from an id to why it is listed and an example of its use."""

    def share(counts: Numbers, token: int) -> str:
        return f"{min(counts[token] / max(usage.uses[token], 1), 1):.0%} of its uses"

    def never_made(token: int) -> tuple[str, None]:
        if token in subject.definition.vocabulary.fallback.values() and not subject.tokens.is_fragment[token]:
            return "a fallback byte for a character that has a token", None
        if subject.tokens.is_fragment[token]:
            return "no character is encoded with it", None
        if spell(token) == HIDDEN:
            return "its text becomes other tokens", None
        pieces = subject.tokenizer.encode(subject.tokens.text(token))
        return f"its text becomes {' '.join(repr(spell(piece)) for piece in pieces) or 'nothing'}", None

    def never_used(token: int) -> tuple[str, None]:
        holder = longer[token]
        return "not in the text" if holder is None else f"only part of {spell(holder)!r}", None

    def concentrated(token: int) -> tuple[str, str | None]:
        if 2 * usage.in_few_documents[token] <= usage.uses[token]:
            return f"{share(evidence.in_line, token)} in one repeated line", evidence.lines[token]
        return f"{share(usage.in_few_documents, token)} in {FEW_DOCUMENTS} documents or fewer", examples.get(token)

    def identifying(token: int) -> tuple[str, str | None]:
        if 2 * usage.in_personal[token] > usage.uses[token]:
            return f"{share(usage.in_personal, token)} in addresses, numbers or keys", examples.get(token)
        return "by its spelling", examples.get(token)

    examples = evidence.examples
    return {
        "unreachable": never_made,
        "unused": never_used,
        "broken_characters": lambda token: ("cuts a character", examples.get(token)),
        "concentrated": concentrated,
        "personal": identifying,
    }
