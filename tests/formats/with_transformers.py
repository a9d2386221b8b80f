"""Checks tokenizer folders with whichever transformers is first on the path, and prints its version."""

import copy
import json
import pickle
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
import transformers

from equitok import Tokenizer

TEXTS = ["the cat . isn't", " the", "a  b\t\n", "working <|eos|> café \ue000\uf8ff", "الكتاب ሉኣላዊ omuntu գիրք"]
CHAT = [{"role": "worker", "content": "reading ቤት"}]


def load(folder, **options):
    return transformers.AutoTokenizer.from_pretrained(folder, **options)


def check_folder(folder, ours, *, model_types=(None, "qwen2")):
    """Alone and beside a model, the folder gives our ids, or needs trust_remote_code and says so."""
    expected = ours.encode_batch(TEXTS, allow_special=True)
    needs_code = (Path(folder) / "morf_map.json").exists()
    for model_type in model_types:
        with TemporaryDirectory() as model:
            shutil.copytree(folder, model, dirs_exist_ok=True)
            if model_type:
                Path(model, "config.json").write_text(json.dumps({"model_type": model_type}))
            if needs_code:
                with pytest.raises((TypeError, ValueError), match="trust_remote_code=True"):
                    load(model, trust_remote_code=False, padding_side="left", truncation_side="left")
            theirs = load(model, trust_remote_code=needs_code)
            assert theirs(TEXTS)["input_ids"] == expected
    if needs_code:
        with pytest.raises(TypeError, match="trust_remote_code=True"):
            transformers.PreTrainedTokenizerFast.from_pretrained(folder)
    assert len(theirs) == ours.vocab_size
    assert theirs.eos_token == ours.definition.roles.get("eos")
    assert set(theirs.all_special_tokens) == set(ours.special_tokens)
    assert theirs.batch_decode(expected) == [*map(ours.decode, expected)]
    return theirs


def check_raw_text(theirs, ours):
    expected = ours.encode_batch(TEXTS, allow_special=True)
    assert [theirs.encode(text) for text in TEXTS] == theirs(TEXTS)["input_ids"] == expected
    assert theirs(TEXTS[3], TEXTS[4])["input_ids"] == expected[3] + expected[4]
    assert theirs(TEXTS, TEXTS)["input_ids"] == [ids + ids for ids in expected]
    assert theirs(TEXTS, split_special_tokens=True)["input_ids"] == ours.encode_batch(TEXTS)
    assert theirs.batch_decode(expected) == [*map(ours.decode, expected)]
    padded = theirs(TEXTS, padding=True, return_tensors="np")["input_ids"]
    assert theirs.batch_decode(padded, skip_special_tokens=True) == [
        ours.decode(row, skip_special=True) for row in padded
    ]
    assert theirs.convert_tokens_to_string(theirs.tokenize(TEXTS[4])) == ours.decode(expected[4])
    ids = theirs.apply_chat_template(CHAT, return_dict=False)
    assert ids == ours.encode(theirs.apply_chat_template(CHAT, tokenize=False), allow_special=True)
    assert ids.count(ours.special_id("bos")) == 1


def check_offsets(theirs, ours):
    first, second = (ours.encode_with_offsets(text, allow_special=True)[1] for text in TEXTS[3:])
    pair = theirs(TEXTS[3], TEXTS[4], return_offsets_mapping=True, padding="max_length", max_length=99)
    assert pair["offset_mapping"] == first + second + [(0, 0)] * (99 - len(first + second))
    assert pair.char_to_token(TEXTS[3].index("<|eos|>")) == pair["input_ids"].index(ours.special_id("eos"))
    windows = theirs(
        TEXTS[3], return_offsets_mapping=True, max_length=4, truncation=True, return_overflowing_tokens=True
    )
    assert windows["offset_mapping"][1] == first[4:8]
    words = theirs(["a", "working"], is_split_into_words=True, return_offsets_mapping=True)
    assert words["offset_mapping"][1:] == ours.encode_with_offsets("working")[1]


for folder in map(Path, sys.argv[1:]):
    print(folder, file=sys.stderr)
    ours = Tokenizer.load(folder)
    if (folder / "tokenizer").exists():  # a trained run, which may lack the special tokens that the rest needs
        assert (folder / "tokenizer/morf_map.json").exists() == (folder.name in ("sarf", "luganda"))
        theirs = check_folder(folder / "tokenizer", ours, model_types=("llama",))
        assert dict(theirs(TEXTS[0])).keys() == {"input_ids", "attention_mask"}
        continue
    loaded, converted = check_folder(folder, ours), ours.to_transformers()
    for each in (loaded, pickle.loads(pickle.dumps(converted)), copy.deepcopy(loaded)):
        check_raw_text(each, ours)
    # `tokenizers` gives each fallback byte the span of its whole run of unknown characters, and we its character's.
    if not ours.definition.scheme.normalizer and not ours.definition.vocabulary.fallback:
        check_offsets(loaded, ours)
    if folder.name == "cleaned":
        assert {
            TEXTS[4][start:end] for start, end in loaded(TEXTS[4], return_offsets_mapping=True)["offset_mapping"]
        } <= {"ሉኣላዊ"[start:end] for start in range(4) for end in range(5)}
    if folder.name in ("plain", "codes", "fidel"):
        for theirs in (loaded, converted):
            theirs.add_special_tokens({"sep_token": "<|working|>"})
            assert theirs.encode("<|working|>") == [ours.vocab_size]
            with TemporaryDirectory() as saved, TemporaryDirectory() as again:
                theirs.save_pretrained(saved)
                check_raw_text(theirs, Tokenizer.load(saved))
                check_folder(saved, Tokenizer.load(saved))
                Tokenizer.load(saved).save(again)
                check_raw_text(load(again, trust_remote_code=True), Tokenizer.load(again))
print(transformers.__version__)
