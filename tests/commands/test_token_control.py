"""The user's split rule, added and reserved tokens, and the chat turn, under both general recipes."""

import json
import re

import pytest
import tokenizers
from transformers import AutoTokenizer

import equitok
import prose

NUMBERS = [f"{line} 1234567 and 2024, 1234567." for line in prose.lines("en", 150)]
CHAT = [{"role": "user", "content": "Work?"}, {"role": "assistant", "content": "Play."}]

pytestmark = pytest.mark.parametrize("recipe", ["balanced", "compact"])


def trained(recipe, out, lines=NUMBERS, **settings):
    tokenizer = equitok.train({"en": lines}, recipe, out, baselines=(), **{"vocab_size": 520} | settings)
    theirs = tokenizers.Tokenizer.from_file(str(out / "tokenizer/tokenizer.json"))
    texts = [*lines[:20], "12 3456789012 x1234y ٣٤٥٦ <tool_call>work</tool_call>"]
    assert tokenizer.encode_batch(texts) == [each.ids for each in theirs.encode_batch(texts)]
    assert [tokenizer.decode(tokenizer.encode(text)) for text in texts] == texts
    return tokenizer


@pytest.mark.parametrize(
    ("digits", "tokens"),
    [("single", "1|2|3|4|5|6|7"), ("left3", "123|456|7"), ("right3", "1|234|567"), ("runs", "1234567")],
)
def test_digits_are_grouped_as_asked(recipe, tmp_path, digits, tokens):
    pieces = trained(recipe, tmp_path, digits=digits).tokenize(" 1234567", style="text")
    assert "|".join(pieces).strip(" |") == tokens


def test_no_token_crosses_a_split_pattern(recipe, tmp_path):
    tokenizer = trained(recipe, tmp_path, split_pattern=r"[aeiou]|\d\d")
    learned = [token.decode() for token in tokenizer.definition.vocabulary.tokens if len(token) > 1 and token.isascii()]
    assert "12" in learned
    assert [token for token in learned if re.search("[aeiou]", token)] == []


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"split_pattern": "("}, r"\("),
        ({"split_pattern": "a", "digits": "left3"}, "digits would have no effect. It needs split_pattern to be unset"),
        ({"added_tokens": ["<|eos|>"]}, "both special_tokens and added_tokens"),
    ],
)
def test_settings_that_cannot_hold_are_refused(recipe, settings, cause):
    with pytest.raises(equitok.EquitokError, match=cause):
        equitok.train({"en": NUMBERS}, recipe, **settings)


def test_added_tokens_survive_skipping_and_reserved_ids_pad_the_size(recipe, tmp_path):
    lines = [f"<tool_call>{line}</tool_call>" for line in NUMBERS]
    settings = {"added_tokens": ["<tool_call>", "</tool_call>"], "reserved": 3, "pad_to_multiple": 64}
    tokenizer = trained(recipe, tmp_path, lines, **settings)
    theirs = AutoTokenizer.from_pretrained(tmp_path / "tokenizer")
    ids = theirs.encode("<|bos|><tool_call>work</tool_call><|reserved_2|>")
    assert theirs.decode(ids, skip_special_tokens=True) == "<tool_call>work</tool_call>"
    assert (len(theirs), tokenizer.special_tokens["<|reserved_2|>"]) == (576, 519)
    assert not any(b"tool_" in token or b"<tool" in token for token in tokenizer.definition.vocabulary.tokens)


def test_generation_stops_at_the_end_of_a_turn_and_the_answer_is_marked(recipe, tmp_path):
    ids = trained(recipe, tmp_path).special_tokens
    config = json.loads((tmp_path / "tokenizer/generation_config.json").read_bytes())
    assert config["eos_token_id"] == [ids["<|eos|>"], ids["<|im_end|>"]]
    theirs = AutoTokenizer.from_pretrained(tmp_path / "tokenizer")
    chat = theirs.apply_chat_template(CHAT, return_dict=True, return_assistant_tokens_mask=True)
    marked = [index for index, mask in zip(chat["input_ids"], chat["assistant_masks"], strict=True) if mask]
    assert theirs.eos_token == "<|eos|>"
    assert theirs.decode(marked) == "Play.<|im_end|>"
    assert (
        theirs.decode(chat["input_ids"])
        == "<|im_start|>user\nWork?<|im_end|>\n<|im_start|>assistant\nPlay.<|im_end|>\n"
    )
