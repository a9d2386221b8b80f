"""Converts between a `Scheme` and the `normalizer`, `pre_tokenizer` and `decoder` of tokenizer.json."""

from __future__ import annotations

import re
from typing import Any

from equitok.core.errors import EquitokError
from equitok.core.native import lib
from equitok.model.definition import Definition, Scheme
from equitok.model.vocabulary import ALPHABET, spell
from equitok.text.normalizer import Normalizer
from equitok.text.patterns import RUST_NO_WORD, RUST_WORD, literal
from equitok.text.spacing import MARKER, Prefix, Spacing
from equitok.text.splitter import Split, SplitRule

Json = dict[str, Any]

_MEMBERS = {"normalizer": "normalizers", "pre_tokenizer": "pretokenizers", "decoder": "decoders"}


def replace_step(kind: str, pattern: str, content: str) -> Json:
    """Returns a `Replace` step. `kind` is String or Regex."""
    return {"type": "Replace", "pattern": {kind: pattern}, "content": content}


def _byte_level(*, use_regex: bool = False, prefix: bool = False) -> Json:
    return {"type": "ByteLevel", "add_prefix_space": prefix, "trim_offsets": False, "use_regex": use_regex}


def split_step(step: Split) -> Json:
    """Returns a `Split` pre-tokenizer."""
    return {"type": "Split", "pattern": {"Regex": step.pattern}, "behavior": step.behavior, "invert": step.invert}


_PREPEND, _MARK_SPACES = {"type": "Prepend", "prepend": MARKER}, replace_step("String", " ", MARKER)
_COLLAPSE = [replace_step("Regex", rf"\A +|(?<![ {MARKER}])[ {MARKER}]+\z", ""), replace_step("Regex", " {2,}", " ")]
_PUNCTUATION = r"[\p{P}$+<=>^`|~]"
_PREFIXES: dict[str, Prefix] = {"always": "missing", "first": "first", "never": "never"}


def _spelled_chunks() -> Split:
    """Returns the `chunks` rule for byte-level spellings, where a character is a lead byte and its continuations."""
    breaks, rest = spell(b"\r\n"), spell(bytes(range(0x80, 0xC0)))
    run = f"(?:[^{breaks}{rest}][{rest}]*){{1,{lib.EQ_SPLIT_CHUNK_CHARS}}}"
    return Split(f"{run}(?![^{spell(b' ')}{breaks}])|{run}|[{breaks}]")


def steps_of(tokenizer: Json, stage: str) -> list[Json]:
    """Returns the steps of the `normalizer`, `pre_tokenizer` or `decoder`, with sequences flattened."""
    value = tokenizer.get(stage)
    if value and value["type"] == "Sequence":
        return [step for inner in value[_MEMBERS[stage]] for step in steps_of({stage: inner}, stage)]
    return [value] if value else []


def sequence(stage: str, steps: list[Json]) -> Json | None:
    """Returns these steps as one `normalizer`, `pre_tokenizer` or `decoder`."""
    return {"type": "Sequence", _MEMBERS[stage]: steps} if len(steps) > 1 else steps[0] if steps else None


def is_byte_level(tokenizer: Json) -> bool:
    """Whether the model sees text spelled with one letter for each byte."""
    return any(
        step["type"] == "ByteLevel" for stage in ("normalizer", "pre_tokenizer") for step in steps_of(tokenizer, stage)
    )


def read_scheme(tokenizer: Json) -> Scheme:
    """Returns the steps before the model. Raises EquitokError, naming the step, if only `tokenizers` can run it."""
    normalizers, steps = steps_of(tokenizer, "normalizer"), steps_of(tokenizer, "pre_tokenizer")
    if normalizers[-1:] == [{"type": "ByteLevel"}] and steps == [split_step(_spelled_chunks())]:
        normalizers, splits, spacing = normalizers[:-1], list(SplitRule("chunks").steps), Spacing()
    elif steps and steps[-1]["type"] == "ByteLevel":
        splits, spacing = _read_byte_level(steps)
    elif normalizers[-1:] == [_MARK_SPACES] or normalizers[-2:] == [_MARK_SPACES, _PREPEND]:
        normalizers, spacing = _read_marking_normalizer(normalizers)
        splits = _read_marked_splits(steps)
    elif any(step["type"] == "Metaspace" for step in steps):
        splits, spacing = _read_metaspace(steps)
    else:
        splits, spacing = [split for step in steps for split in _read_split(step)], Spacing()
    normalizer = Normalizer.from_json({"type": "Sequence", "normalizers": normalizers}) if normalizers else None
    if normalizer and spacing.prefix == "first" and normalizer.normalize_text(" a") == "a":
        raise EquitokError("Its Metaspace adds no prefix to a text whose start the normaliser has removed.")
    return Scheme(SplitRule.from_steps(splits), normalizer, None, spacing)


def _read_byte_level(steps: list[Json]) -> tuple[list[Split], Spacing]:
    *earlier, last = steps
    if last["add_prefix_space"] and earlier:
        raise EquitokError("It has add_prefix_space after another pre-tokenizer.")
    splits = [split for step in earlier for split in _read_split(step)]
    splits += SplitRule("gpt2").steps if last.get("use_regex", True) else ()
    return splits, Spacing(prefix="missing" if last["add_prefix_space"] else "never")


def _read_marking_normalizer(steps: list[Json]) -> tuple[list[Json], Spacing]:
    prepends = _PREPEND in steps[-2:]
    steps = steps[: -1 - prepends]
    collapses = steps[-2:] == _COLLAPSE
    spacing = Spacing(True, "always" if prepends else "never", "spaces" if collapses else "never", in_normalizer=True)
    return steps[: len(steps) - 2 * collapses], spacing


def _read_metaspace(steps: list[Json]) -> tuple[list[Split], Spacing]:
    collapses = steps[0]["type"] == "WhitespaceSplit"
    metaspace, *later = steps[collapses:]
    if metaspace["type"] != "Metaspace" or metaspace["replacement"] != MARKER:
        raise EquitokError("It has Metaspace after another pre-tokenizer, or with another replacement.")
    prefix = _PREFIXES[
        metaspace.get("prepend_scheme", "always") if metaspace.get("add_prefix_space", True) else "never"
    ]
    cuts = metaspace.get("split", True)
    if collapses and not (cuts and prefix == "missing"):
        raise EquitokError("It has WhitespaceSplit before a Metaspace that does not mark and split every word.")
    splits = [*(SplitRule("each_space").steps if cuts else ()), *_read_marked_splits(later)]
    return splits, Spacing(True, prefix, "whitespace" if collapses else "never")


def _read_marked_splits(steps: list[Json]) -> list[Split]:
    """Reads the splits that run after spaces have become U+2581.

    Equitok keeps real spaces, so a general pattern would need translating. Only splits at U+2581 or digits are taken.
    """
    splits = []
    for step in steps:
        text = step.get("pattern", {}).get("String")
        if text == MARKER or step["type"] == "Digits":
            splits += _read_split(step | {"pattern": {"String": " "}})
        elif text != " " or step["invert"]:  # Gemma's split at spaces does nothing, as none are left
            raise EquitokError(f"It has the pre-tokenizer {step['type']} after its spaces are marked.")
    return splits


def _read_split(step: Json) -> list[Split]:
    match step:
        case {"type": "Split", "pattern": {"Regex": str(pattern)}}:
            return [Split(pattern, step["behavior"], step["invert"])]
        case {"type": "Split", "pattern": {"String": str(text)}} if text:
            return [Split(literal(text), step["behavior"], step["invert"])]
        case {"type": "Digits"}:
            return [Split(r"\p{N}" if step["individual_digits"] else r"\p{N}+")]
        case {"type": "Punctuation"}:
            return [Split(_PUNCTUATION, step.get("behavior", "Isolated"))]
        case {"type": "WhitespaceSplit"}:
            return [Split(r"\s+", "Removed")]
        case {"type": "Whitespace"}:
            return [Split(rf"{RUST_WORD}+|[{RUST_NO_WORD}&&\S]+", "Removed", invert=True)]
        case {"type": "BertPreTokenizer"}:
            return [Split(r"\s+", "Removed"), Split(_PUNCTUATION)]
        case {"type": "CharDelimiterSplit"}:
            return [Split(literal(step["delimiter"]), "Removed")]
    raise EquitokError(f"It has the pre-tokenizer {step['type']}.")


def check_decoder(tokenizer: Json) -> None:
    """Raises EquitokError if the decoder does more than undo the spelling and the dummy prefix."""
    for step in steps_of(tokenizer, "decoder"):
        if is_byte_level(tokenizer):
            respells_added_token = step["type"] == "Replace" and step["pattern"].get("Regex", "").startswith(r"\A")
            usual = step["type"] == "ByteLevel" or respells_added_token
        else:
            usual = step["type"] in ("Metaspace", "ByteFallback", "Fuse") or step in (_UNMARK_SPACES, _STRIP_PREFIX)
        if not usual:
            raise EquitokError(f"It has the decoder {step['type']}.")


_UNMARK_SPACES, _STRIP_PREFIX = (
    replace_step("String", MARKER, " "),
    {"type": "Strip", "content": " ", "start": 1, "stop": 0},
)


def write_stages(definition: Definition) -> Json:
    """Returns the `normalizer`, `pre_tokenizer` and `decoder`. Under a rewriter, they expect rewritten text."""
    scheme, spacing = definition.scheme, definition.scheme.spacing
    # `tokenizers` sees text that is already rewritten, which is too late to normalise it.
    own = scheme.normalizer.to_json() if scheme.normalizer and not scheme.rewrite else None
    normalizers = steps_of({"normalizer": own}, "normalizer")
    if definition.matching == "longest" and scheme.split.family == "chunks":
        # tokenizers 1 takes a ByteLevel pre-tokenizer only with BPE.
        normalizers, steps = [*normalizers, {"type": "ByteLevel"}], [split_step(_spelled_chunks())]
    elif definition.byte_level:
        steps = _write_byte_level(scheme)
    elif spacing.in_normalizer:
        normalizers += _COLLAPSE * (spacing.collapse == "spaces") + [_PREPEND] * (spacing.prefix == "always")
        normalizers, steps = [*normalizers, _MARK_SPACES], [*map(_write_marked_split, scheme.split.steps)]
    elif spacing.marker:
        steps = _write_metaspace(scheme)
    else:
        steps = [*map(split_step, scheme.split.steps)]
    stages = {"normalizer": normalizers, "pre_tokenizer": steps, "decoder": _write_decoder(definition)}
    written = {stage: sequence(stage, parts) for stage, parts in stages.items()}
    if spacing and read_scheme(written).spacing != spacing:
        raise EquitokError(f"tokenizer.json cannot hold {spacing} with this kind of model.")
    return written


def _write_byte_level(scheme: Scheme) -> list[Json]:
    splits = scheme.split.steps
    use_regex = splits[-1:] == SplitRule("gpt2").steps
    steps = [_write_digits(split) or split_step(split) for split in splits[: len(splits) - use_regex]]
    return [*steps, _byte_level(use_regex=use_regex, prefix=scheme.spacing.prefix != "never")]


def _write_digits(split: Split) -> Json | None:
    is_digits = split in (Split(r"\p{N}"), Split(r"\p{N}+"))
    return {"type": "Digits", "individual_digits": split == Split(r"\p{N}")} if is_digits else None


def _write_marked_split(split: Split) -> Json:
    if split.pattern == " ":
        return split_step(split) | {"pattern": {"String": MARKER}}
    if digits := _write_digits(split):
        return digits
    raise EquitokError(f"tokenizer.json cannot hold the split rule {split.pattern!r} once spaces are marked.")


def _write_metaspace(scheme: Scheme) -> list[Json]:
    splits, spacing = scheme.split.steps, scheme.spacing
    cuts = splits[:1] == SplitRule("each_space").steps
    prepend = "always" if spacing.prefix == "missing" else spacing.prefix
    metaspace = {"type": "Metaspace", "replacement": MARKER, "prepend_scheme": prepend, "split": cuts}
    before: list[Json] = [{"type": "WhitespaceSplit"}] if spacing.collapse == "whitespace" else []
    return [*before, metaspace, *map(_write_marked_split, splits[cuts:])]


def _write_decoder(definition: Definition) -> list[Json]:
    if not definition.byte_level:
        spacing = definition.scheme.spacing
        steps: list[Json] = [_UNMARK_SPACES] * spacing.marker
        steps += [{"type": "ByteFallback"}] * bool(definition.vocabulary.fallback)
        return [*steps, {"type": "Fuse"}, *[_STRIP_PREFIX] * (spacing.prefix != "never")]
    # The byte-level decoder would read the é of an added token as the byte E9, so such tokens are respelled first.
    respellings = [
        replace_step("Regex", rf"\A{re.escape(token)}\z", spell(token.encode()))
        for token in definition.added
        if not token.isascii() and ALPHABET.issuperset(token)
    ]
    return [*respellings, _byte_level()]
