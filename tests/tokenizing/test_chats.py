"""`tokenize` on records with a list of messages. tests/formats/test_chat.py has the template itself."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import equitok
from equitok.commands.tokenize import tokenize
from token_shards import DOCUMENTS, delta_rows, read_megatron

CHAT = [{"role": "user", "content": "Work?"}, {"role": "assistant", "content": "Play."}]
CALL = [{"role": "assistant", "content": None, "tool_calls": [{"function": {"name": "now", "arguments": {}}}]}]


@pytest.fixture(scope="module")
def chatty(tmp_path_factory):
    out = tmp_path_factory.mktemp("chatty")
    equitok.train(DOCUMENTS, out=out, vocab_size=400)
    return out


def jsonl(path, records):
    path.write_text("\n".join(map(json.dumps, records)))
    return {"en": path}


def test_chats_get_the_ids_and_mask_of_transformers_and_other_rows_their_eos(tmp_path, chatty):
    tokenizer, tools = equitok.Tokenizer.load(chatty), [{"name": "now"}]
    records = [{"messages": CHAT}, {"text": "Plain."}, {"messages": CALL, "tools": tools}]
    manifest = tokenize(chatty, jsonl(tmp_path / "a.jsonl", records), tmp_path / "out")
    first, plain, last = ([row["ids"], row["assistant_mask"]] for row in delta_rows(tmp_path / "out"))
    for found, messages, given in ((first, CHAT, None), (last, CALL, tools)):
        theirs = tokenizer.to_transformers().apply_chat_template(
            messages, tools=given, return_dict=True, return_assistant_tokens_mask=True
        )
        assert found == [theirs["input_ids"], theirs["assistant_masks"]]
    assert (plain, manifest["chats"]) == ([tokenizer.encode("Plain.", eos=True), None], 2)


def test_ends_that_are_asked_for_go_around_a_chat_and_are_not_masked(tmp_path, chatty):
    pq.write_table(pa.table({"messages": [CHAT]}), tmp_path / "a.parquet")
    tokenize(chatty, {"en": tmp_path / "a.parquet"}, tmp_path / "bare", form="megatron")
    tokenize(chatty, {"en": [tmp_path / "a.parquet"] * 2}, tmp_path / "out", bos=True, eos="<|eos|>")
    tokenizer, (_, row) = equitok.Tokenizer.load(chatty), delta_rows(tmp_path / "out")
    bos, eos = map(tokenizer.special_id, ("bos", "eos"))
    assert row["ids"] == [bos, *read_megatron(tmp_path / "bare")["en"][0], eos]
    marked = [index for index, is_answer in zip(row["ids"], row["assistant_mask"], strict=True) if is_answer]
    assert tokenizer.decode(marked) == "Play.<|im_end|>"


def test_a_chat_that_the_template_refuses_is_rejected(tmp_path, chatty):
    nameless = [{"role": "assistant", "content": "a", "tool_calls": [{"arguments": {}}]}]
    arguments = chatty, jsonl(tmp_path / "a.jsonl", [{"messages": nameless}, {"messages": CHAT}]), tmp_path / "out"
    with pytest.raises(equitok.EquitokError, match=r"1 of 2 records.*a\.jsonl.*has no name"):
        tokenize(*arguments)
    assert tokenize(*arguments, max_rejected=0.5)["documents"] == len(delta_rows(tmp_path / "out")) == 1
    assert json.loads(pq.read_table(next(tmp_path.glob("out/_rejected/*")))["raw"][0].as_py())["messages"] == nameless


def test_chats_need_a_template(tmp_path, run):
    with pytest.raises(equitok.EquitokError, match="no chat template"):
        tokenize(run, jsonl(tmp_path / "a.jsonl", [{"messages": CHAT}]), tmp_path / "out")
