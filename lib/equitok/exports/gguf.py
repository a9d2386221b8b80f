"""A GGUF file with a vocabulary and no weights, which llama.cpp loads. `converter.py` adds a model's weights."""

from __future__ import annotations

import struct
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from equitok.core.progress import log
from equitok.exports.added_tokens import overlaps, unsupported_options
from equitok.exports.merge_order import distinct_merges, some_of, unmade_tokens
from equitok.exports.obstacles import (
    Obstacle,
    added_setting,
    algorithm_setting,
    no_rewriter,
    split_setting,
    that_apply,
)
from equitok.exports.registry import ModelIds
from equitok.exports.sentencepiece import matching_obstacles
from equitok.exports.split_rules import LLAMA_CPP_RULES, NamedRule, patterns_of
from equitok.formats.generation_config import generation_config, stop_ids
from equitok.formats.sentencepiece import CONTROL, NORMAL, UNKNOWN, UNUSED, USER_DEFINED, pieces
from equitok.model.definition import Definition
from equitok.storage.locations import Location
from equitok.text.spacing import MARKER

if TYPE_CHECKING:
    from gguf import GGUFWriter

RUNTIME = "llama.cpp"
ADVICE = "Encode with Equitok, and give llama.cpp the ids."

_NO_MERGE = "[none] [none]"  # llama.cpp needs a list of merges, and the writer leaves out an empty one


def obstacles(definition: Definition) -> list[Obstacle]:
    """Returns why llama.cpp would give other ids."""
    normalizer = Obstacle("it has no normaliser", "normalizer", partial=True)
    found = that_apply([no_rewriter(definition), (definition.scheme.normalizer, normalizer)])
    if definition.matching == "merges":
        found += _byte_level_obstacles(definition)
    elif definition.matching == "character_merges":
        found += _character_obstacles(definition)
    else:
        reason = "Equitok writes only BPE for it"
        if definition.matching == "unigram":
            reason = "its Unigram has no byte fallback, and normalises text in its own way"
        return [*found, Obstacle(reason, algorithm_setting(definition))]
    for token in [token for token in definition.added if "\0" in token][:1]:
        found.append(Obstacle(f"it cuts the added token {token!r} short at U+0000", added_setting(definition, token)))
    (before, after), ids = _framing(definition), _role_ids(definition)
    if before not in ([], [ids.get("bos")]) or after not in ([], [ids.get("eos")]):
        found.append(Obstacle("it can add only the bos token before a text, and the eos token after it", partial=True))
    return [*found, *unsupported_options(definition), *overlaps(definition)]


def _byte_level_obstacles(definition: Definition) -> list[Obstacle]:
    if definition.scheme.spacing:
        return [Obstacle("it puts no space before byte-level text")]
    rule, split = _named_rule(definition), definition.scheme.split
    if rule is None:
        setting = split_setting(definition)
        if definition.scheme.rewrite is not None and setting == "digits":  # only the rewriter has changed the rule
            return []
        cause = "none joins words into phrases" if split.phrases else "this one is not among them"
        return [Obstacle(f"it has only its built-in split rules, and {cause}", setting)]
    found = []
    if rule.approximate:
        reason = f"its split rule {rule.name} treats marks and letter case in its own way"
        found.append(Obstacle(reason, "split_pattern", partial=True))
    if rule.whole_words != definition.inherited.ignore_merges and (unmade := unmade_tokens(definition, lambda _: 0)):
        does = "looks whole words up" if rule.whole_words else "does not look whole words up"
        reason = f"under the rule {rule.name} it {does}, and merges do not make {some_of(list(unmade))}"
        found.append(Obstacle(reason, partial=True))
    return found


def _character_obstacles(definition: Definition) -> list[Obstacle]:
    spacing, vocabulary = definition.scheme.spacing, definition.vocabulary
    found = that_apply(
        [
            (len(vocabulary.fallback) < 256, Obstacle("its SentencePiece BPE needs byte fallback")),
            (not spacing.marker, Obstacle("it spells every space as U+2581")),
            (b"\0" in b"".join(vocabulary.tokens), Obstacle("it cuts a token short at U+0000")),
            (spacing.collapse == "spaces", Obstacle("it keeps runs of spaces", partial=True)),
        ]
    )
    if spacing.in_normalizer and spacing.prefix != "never":
        late = definition.inherited.normalized[:1]
        found += [Obstacle(f"it puts a space after the added token {token!r}", partial=True) for token in late]
    return found + matching_obstacles(definition)


def _named_rule(definition: Definition) -> NamedRule | None:
    """llama.cpp's name for the split rule. Of two names, the one that treats whole words as the tokenizer does."""
    patterns = patterns_of(definition.scheme.split)
    rules = [rule for rule in LLAMA_CPP_RULES if rule.patterns == patterns]
    return min(rules, key=lambda rule: rule.whole_words != definition.inherited.ignore_merges, default=None)


def build(definition: Definition, model: ModelIds) -> dict[str, bytes]:
    """Returns the file. Its vocabulary is padded to the model's number of rows."""
    from gguf import GGUFWriter  # slow to load, and a training run needs only `obstacles`

    with TemporaryDirectory(prefix="equitok-") as folder:
        # llama.cpp wants an architecture even for a vocabulary alone, and reads nothing that belongs to it.
        writer = GGUFWriter(file := Path(folder, "vocabulary.gguf"), "llama")
        add_model = _add_byte_level if definition.byte_level else _add_sentencepiece
        add_model(writer, definition, max(model.rows, len(definition.vocabulary.tokens)))
        _add_special_ids(writer, definition, model)
        if definition.chat_template:
            writer.add_chat_template(definition.chat_template)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()
        return {"": file.read_bytes()}


def is_export(file: Location, suffix: str) -> bool:
    """Returns whether the file is GGUF without tensors, so that no model is ever replaced."""
    with file.open("rb") as source:
        magic, _, tensors = struct.unpack("<4sIQ", source.read(16).ljust(16, b"\xff"))
    return bool(magic == b"GGUF" and tensors == 0)


def _add_byte_level(writer: GGUFWriter, definition: Definition, rows: int) -> None:
    rule, spellings = _named_rule(definition), definition.vocabulary.spellings()
    assert rule, "a tokenizer without one has an obstacle"
    merges = [f"{spellings[left]} {spellings[right]}" for left, right in distinct_merges(definition)]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(rule.name)
    writer.add_token_merges(merges or [_NO_MERGE])
    _add_tokens(writer, definition, spellings, [NORMAL if spelling else UNUSED for spelling in spellings], rows)


def _add_sentencepiece(writer: GGUFWriter, definition: Definition, rows: int) -> None:
    size = len(definition.vocabulary.tokens)
    spellings, scores, types = map(list, zip(*pieces(definition)[:size], strict=True))
    writer.add_tokenizer_model("llama")
    writer.add_tokenizer_pre("default")
    writer.add_add_space_prefix(definition.scheme.spacing.prefix != "never")
    writer.add_token_scores(scores + [0.0] * (rows - size))
    _add_tokens(writer, definition, spellings, types, rows)


def _add_tokens(writer: GGUFWriter, definition: Definition, spellings: list[str], types: list[int], rows: int) -> None:
    """GGUF numbers the types of token as SentencePiece does."""
    spellings, types = spellings + [""] * (rows - len(spellings)), types + [UNUSED] * (rows - len(types))
    for token, index in definition.added.items():
        is_spaced = definition.scheme.spacing.in_normalizer and token in definition.inherited.normalized
        spellings[index] = token.replace(MARKER, " ") if is_spaced else token  # llama.cpp searches the raw text
        if token not in definition.specials:
            types[index] = USER_DEFINED
        elif types[index] != UNKNOWN:
            types[index] = CONTROL
    writer.add_token_list([spelling or f"[PAD{index}]" for index, spelling in enumerate(spellings)])
    writer.add_token_types(types)


def _add_special_ids(writer: GGUFWriter, definition: Definition, model: ModelIds) -> None:
    """llama.cpp stops generating at three ids: the end of a text (eos), of a turn (eot) and of a message (eom)."""
    (before, after), ids = _framing(definition), _role_ids(definition)
    of_model = [stop for stop in model.stops if 0 <= stop < len(definition.vocabulary.tokens)]
    stops = list(dict.fromkeys(stop_ids(generation_config(definition)) + of_model))
    ids |= dict(zip(("eos", "eot", "eom"), stops, strict=False))
    if stops:
        ids.setdefault("bos", stops[0])  # without one, llama.cpp would take an ordinary token for it
    else:
        log.warning("This tokenizer has no eos token, so llama.cpp will end generation at an ordinary one.")
    if len(stops) > 3:
        log.warning("A GGUF file has room for three tokens that end generation, so ids %s are left out.", stops[3:])
    for role in ("bos", "eos", "eot", "eom", "unk", "pad", "sep", "mask"):
        if role in ids:
            getattr(writer, f"add_{role}_token_id")(ids[role])
    writer.add_add_bos_token(before == [ids.get("bos")])
    writer.add_add_eos_token(after == [ids.get("eos")])


def _role_ids(definition: Definition) -> dict[str, int]:
    """The id of each role. If no token has the role bos, a token that is put before each text serves as that."""
    before, _ = _framing(definition)
    ids = {"bos": before[0]} if before else {}
    return ids | {role: definition.specials[token] for role, token in definition.roles.items()}


def _framing(definition: Definition) -> list[list[int]]:
    """The ids that transformers puts before a text, and those after it."""
    return [[index for _, index in side] for side in definition.framing]
