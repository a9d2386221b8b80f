"""vocab.json with merges.txt. They hold only the model, so the folder's class in transformers decides the rest."""

from __future__ import annotations

from pathlib import Path

from equitok.core.errors import EquitokError
from equitok.formats.filenames import MERGES, MODEL_CONFIG, TOKENIZER
from equitok.formats.json_files import Documents, read_config, read_optional
from equitok.formats.json_steps import Json, write_stages
from equitok.formats.roles import END_OF_TEXT
from equitok.formats.tokenizer_classes import BYTE_LEVEL_CLASSES, class_name, class_scheme, is_overridden
from equitok.formats.tokenizer_config import added_tokens, framing_processor, token_text
from equitok.model.definition import Definition
from equitok.model.vocabulary import ALPHABET, Vocabulary, unspell
from equitok.storage.jsonfile import read_object
from equitok.text.splitter import SplitRule

_WAY_OUT = f"Load the folder in transformers and call save_pretrained, which adds a {TOKENIZER}."


def unknown_steps(owner: str, advice: str = "") -> EquitokError:
    """Returns the error for a folder that only the class `owner` in transformers can read."""
    return EquitokError(f"It has no {TOKENIZER}, and Equitok does not know the steps of {owner}. {_WAY_OUT}{advice}")


def read_vocab_and_merges(path: Path) -> Documents:
    """Takes the path of vocab.json, and returns the tokenizer.json that transformers would build from its folder.

    Raises EquitokError if Equitok does not know the folder's class.
    """
    vocab, config = read_object(path), read_config(path.parent)
    lines = path.with_name(MERGES).read_text(encoding="utf-8").split("\n")
    merges = [line for line in lines if line and not line.startswith("#version")]
    name = _class_of_folder(config, read_optional(path.with_name(MODEL_CONFIG)), merges)
    if not (scheme := name in BYTE_LEVEL_CLASSES and class_scheme(name, config)):
        raise unknown_steps(repr(name))
    steps = write_stages(Definition(scheme, Vocabulary()))
    added = [{"content": END_OF_TEXT, "special": True}] if END_OF_TEXT in vocab and not config else []
    ids = {token["content"]: token["id"] for token in added_tokens(added, config, vocab)}
    model = {"type": "BPE", "vocab": vocab, "merges": merges}
    return Documents(
        {"added_tokens": added, **steps, "post_processor": _processor(name, config, ids), "model": model}, config
    )


def _class_of_folder(config: Json, model_config: Json, merges: list[str]) -> str:
    name = class_name(config, model_config)
    if is_overridden(config, model_config):
        raise EquitokError(f"Its two configs name different tokenizers, and it has no {TOKENIZER}. {_WAY_OUT}")
    if not name and (token := _token_across_words(merges)):
        raise EquitokError(
            f"No config says how it splits text, and GPT-2's rule could not have given the token {token!r}. "
            "Put the model's tokenizer_config.json beside it."
        )
    return name or "gpt2"


def _token_across_words(merges: list[str]) -> str | None:
    """Returns a token that GPT-2's rule would cut, or None. Parts of contractions and of characters prove nothing."""
    spelled = (merge.replace(" ", "") for merge in merges)
    tokens = (unspell(token) for token in spelled if ALPHABET.issuperset(token))
    texts = (token.decode() for token in tokens if token.isascii() and not token.removeprefix(b" ").isalpha())
    return next((text for text in texts if not text.startswith("'") and len(SplitRule("gpt2").split(text)) > 1), None)


def _processor(name: str, config: Json, ids: dict[str, int]) -> Json | None:
    def token(role: str) -> tuple[str, int]:
        text = token_text(config[f"{role}_token"])
        return text, ids[text]

    if name in ("roberta", "bart", "longformer"):
        options = {
            "trim_offsets": config.get("trim_offsets", True),
            "add_prefix_space": bool(config.get("add_prefix_space")),
        }
        return {"type": "RobertaProcessing", "sep": [*token("sep")], "cls": [*token("cls")], **options}
    return framing_processor(config, ids)
