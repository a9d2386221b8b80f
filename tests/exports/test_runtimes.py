"""What a run says of the runtimes, before it reads text and at its end, against what `export` then does."""

import pytest

import equitok
import specimens
from equitok import EquitokError, formats
from equitok.exports import runtimes
from equitok.model.definition import Definition
from equitok.model.vocabulary import Vocabulary
from equitok.pipeline.stages.assemble import draft
from equitok.settings import recipes
from model_tools import llama_cpp

TEXT = "\n".join([*specimens.LINES[::5], specimens.HARD.replace("\0", "")])
BYTES = ["algorithm=bpe"]
# The recipe and settings, then the settings in the way of llama.cpp, tiktoken and SentencePiece.
CASES = [
    ("balanced", {}, [], [], BYTES),
    ("balanced", {"digits": "left3", "vocab_size": 1700}, [], [], BYTES),
    ("balanced", {"digits": "right3", "vocab_size": 1700, "added_tokens": ["<call>"], "reserved": 3}, [], [], BYTES),
    ("plain", {"required_tokens": ["Equitok", "workers"]}, [], [], BYTES),
    ("plain", {"digits": "runs"}, ["digits=runs"], [], BYTES),
    ("plain", {"phrases": 20}, ["phrases"], [], BYTES),
    ("plain", {"extra_letters": "՞"}, ["extra_letters"], [], BYTES),
    ("plain", {"split_pattern": r"\w+"}, ["split_pattern"], ["split_pattern"], BYTES),
    ("plain", {"normalizer": "nfc"}, ["normalizer"], ["normalizer"], BYTES),
    ("plain", {"special_tokens": ["<a>", "<a>b"]}, [], ["special_tokens"], BYTES),
    ("plain", {"added_tokens": ["<a>", ">>>>"]}, ["added_tokens"], [], BYTES),
    ("plain", {"morphemes": "pua", "codes": 20}, ["morphemes=pua"], ["morphemes=pua"], ["morphemes=pua", *BYTES]),
    ("plain", {"rewriter": "fidel"}, ["rewriter"], ["rewriter"], ["rewriter", *BYTES]),
    ("plain", {"algorithm": "repair"}, *[["algorithm=repair"]] * 3),
    ("compact", {}, *[["algorithm=unigram"]] * 2, []),
    ("compact", {"digits": "runs"}, *[["algorithm=unigram"]] * 2, ["digits=runs"]),
    ("compact", {"added_tokens": ["<call>"]}, *[["algorithm=unigram"]] * 2, ["added_tokens"]),
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: "-".join([case[0], *case[1]]))
def test_a_runtime_is_promised_exactly_if_the_export_works(case, tmp_path):
    recipe, settings, *blocking = case
    settings = {"vocab_size": 700, "baselines": ()} | settings
    expected = dict(zip(runtimes.RUNTIMES, [[], *blocking], strict=True))
    assert runtimes.settings_in_the_way(draft(recipes.load(recipe, settings))) == expected
    ours = equitok.train(
        {"all": [*specimens.LINES[::2], "1234567 and 89 in 2024"]}, recipe, tmp_path / "run", **settings
    )
    assert runtimes.settings_in_the_way(formats.read_definition(tmp_path / "run")) == expected
    for name, kind in list(runtimes.RUNTIMES.items())[1:]:
        if expected[name]:
            with pytest.raises(EquitokError, match=f"The setting in the way is {' and '.join(expected[name])}\\."):
                equitok.export(tmp_path / "run", kind, tmp_path / kind)
        else:
            equitok.export(tmp_path / "run", kind, tmp_path / kind)
    if settings.get("digits") in ("left3", "right3"):
        text = f"{TEXT} <call>1234567, ٣٤٥٦ a  12b IT'S camelCase 中文。かな123\n/"
        ids = ours.encode(text, allow_special=True)
        assert llama_cpp(tmp_path / "gguf", text) == ids
        assert (
            specimens.exported_to_tiktoken(ours.definition, tmp_path / "ranks").encode(text, allowed_special="all")
            == ids
        )


def test_a_runtime_that_is_asked_for_refuses_a_setting_before_the_corpus_is_read(tmp_path):
    with pytest.raises(EquitokError, match=r"asks for llama\.cpp.*Change phrases, or take llama\.cpp out of runtimes"):
        equitok.train({"en": tmp_path / "missing"}, "plain", runtimes=["tiktoken", "llama.cpp"], phrases=9)


def test_a_base_is_blamed_for_what_it_brings():
    qwen = Definition(specimens.SCHEMES["qwen2"], Vocabulary())
    summary = runtimes.summary(runtimes.settings_in_the_way(qwen, extended=True))
    assert summary == "Runs in: transformers. Not in: llama.cpp (base), tiktoken (base), sentencepiece (base)."
