"""Reads the vocabularies that tiktoken runs, which list tokens by rank: its own files, and Mistral's Tekken JSON."""

from __future__ import annotations

import base64
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import count, islice

from equitok.core.errors import EquitokError
from equitok.formats.json_steps import Json
from equitok.formats.roles import guess_roles
from equitok.model.definition import Definition, Inherited, Scheme
from equitok.model.scores import listed_merges
from equitok.model.vocabulary import Vocabulary
from equitok.text.patterns import from_tiktoken
from equitok.text.splitter import Split, SplitRule
from equitok.text.splitter.rule import Family

_POSSESSIVE_GPT2 = r"""'(?:[sdmt]|ll|ve|re)| ?\p{L}++| ?\p{N}++| ?[^\s\p{L}\p{N}]++|\s++$|\s+(?!\S)|\s"""
"""tiktoken's way of writing GPT-2's split rule. It finds the same words."""

_TEKKEN_SPECIALS = (
    "<unk> <s> </s> [INST] [/INST] [AVAILABLE_TOOLS] [/AVAILABLE_TOOLS] [TOOL_RESULTS] [/TOOL_RESULTS] [TOOL_CALLS] "
    "[IMG] <pad> [IMG_BREAK] [IMG_END] [PREFIX] [MIDDLE] [SUFFIX] [SYSTEM_PROMPT] [/SYSTEM_PROMPT] [TOOL_CONTENT]"
)
"""The special tokens of a Tekken file that does not list its own."""

_LLAMAS: dict[int, tuple[Family, str]] = {
    128000: (
        "llama3",
        "begin_of_text end_of_text :0-1 finetune_right_pad_id step_id start_header_id end_header_id eom_id eot_id "
        "python_tag image :2-245",
    ),
    200000: (
        "o200k",
        "begin_of_text end_of_text fim_prefix fim_middle fim_suffix header_start header_end eom eot step "
        "text_post_train_:0-5 python_start python_end finetune_right_pad text_post_train_:8-68 image_start image_end "
        "vision_:0-1 tile_x_separator tile_y_separator vision_:2-5 image vision_:6-6 patch vision_:7-1047 "
        "reasoning_:0-7 reasoning_thinking_start reasoning_thinking_end :0-903",
    ),
}
"""The split rule and the special tokens of Llama 3 and Llama 4, which their files lack, by the number of tokens.
`x:0-1` is short for `<|xreserved_special_token_0|>` and `<|xreserved_special_token_1|>`."""


def is_rank_file(data: bytes) -> bool:
    """Whether these bytes begin as tiktoken's files do: a token in base 64, and its rank."""
    return bool(re.match(rb"[A-Za-z0-9+/]+=* \d+\r?\n", data))


def from_rank_file(data: bytes, arguments: Json | None) -> Definition:
    """Reads a rank file. `arguments` has tiktoken's `pat_str` and `special_tokens`.

    Raises EquitokError if `arguments` is None, unless the file is Llama 3's or Llama 4's.
    """
    ranks = {int(rank): base64.b64decode(token) for token, rank in map(bytes.split, filter(None, data.splitlines()))}
    if arguments is not None:
        definition = _definition(ranks, _split_rule(arguments["pat_str"]), arguments["special_tokens"])
        # Equitok's export lists here the added tokens that are not special.
        added = {token: definition.specials.pop(token) for token in arguments.get("allowed_special", ())}
        return replace(
            definition, roles=guess_roles(definition.specials), inherited=replace(definition.inherited, added=added)
        )
    if len(ranks) not in _LLAMAS:
        raise EquitokError(
            "A tiktoken file does not hold its split rule. Put pat_str and special_tokens in a file beside it that "
            "has .json after its name."
        )
    family, names = _LLAMAS[len(ranks)]
    specials = dict(zip((token for name in names.split() for token in _llama_tokens(name)), count(len(ranks))))
    return _definition(ranks, SplitRule(family), specials)


def _llama_tokens(name: str) -> list[str]:
    prefix, _, span = name.partition(":")
    first, _, last = span.partition("-")
    numbers = range(int(first), int(last) + 1) if span else ()
    return [f"<|{prefix}reserved_special_token_{number}|>" for number in numbers] or [f"<|{name}|>"]


def is_tekken(document: Json) -> bool:
    """Whether a JSON file is Tekken's."""
    return "vocab" in document and "default_vocab_size" in document.get("config", {})


def from_tekken(document: Json) -> Definition:
    """Reads Tekken's JSON. Its special tokens take the first ids, and the tokens past its default size are dropped."""
    config = document["config"]
    first, size = config["default_num_special_tokens"], config["default_vocab_size"]
    names: Sequence[str] = [
        token["token_str"] for token in document.get("special_tokens") or []
    ] or _TEKKEN_SPECIALS.split()
    specials = {names[index] if index < len(names) else f"<SPECIAL_{index}>": index for index in range(first)}
    ranks = {
        first + row["rank"]: base64.b64decode(row["token_bytes"]) for row in islice(document["vocab"], size - first)
    }
    return _definition(ranks, _split_rule(config["pattern"]), specials)


def _split_rule(pattern: str) -> SplitRule:
    if pattern == _POSSESSIVE_GPT2:
        return SplitRule("gpt2")
    # tiktoken drops the text that its pattern does not match.
    return SplitRule.from_steps([Split(from_tiktoken(pattern), "Removed", invert=True)])


def _definition(ranks: Mapping[int, bytes], rule: SplitRule, specials: dict[str, int]) -> Definition:
    size = max([*ranks, *specials.values()]) + 1
    vocabulary = Vocabulary(
        [ranks.get(index, b"") for index in range(size)], [], [-float(index) for index in range(size)]
    )
    vocabulary.merges = listed_merges(vocabulary)
    roles = guess_roles(specials)
    return Definition(Scheme(rule), vocabulary, "merges", specials, roles, inherited=Inherited(ignore_merges=True))
