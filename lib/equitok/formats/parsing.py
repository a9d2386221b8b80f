"""Reads a tokenizer's file, in any format but the trie, into a `Definition`."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from equitok.core.errors import EquitokError
from equitok.core.native import lib
from equitok.formats import sentencepiece, tiktoken_files
from equitok.formats.filenames import CONFIGS, MERGES, MODEL, VOCAB
from equitok.formats.json_files import MARK, Documents, read_config
from equitok.formats.json_model import ids_of, read_matching, read_vocabulary
from equitok.formats.json_rewriter import without_rewriter
from equitok.formats.json_steps import Json, check_decoder, is_byte_level, read_scheme, write_stages
from equitok.formats.model_folder import read_model_folder
from equitok.formats.tokenizer_config import added_tokens, with_added, with_config
from equitok.formats.tokenizers_1 import to_version_1
from equitok.formats.tokenizers_package import Stock
from equitok.formats.vocab_merges import read_vocab_and_merges
from equitok.model.definition import Definition, Inherited, Scheme
from equitok.model.scores import file_scores
from equitok.storage.jsonfile import read_object
from equitok.storage.locations import Location
from equitok.text.normalizer import Normalizer
from equitok.text.patterns import PatternTooLargeError
from equitok.text.rewriter import RewriteTable
from equitok.text.splitter import SplitRule


def parse(path: Path) -> Definition:
    """Reads a tokenizer.json, an export, a SentencePiece model, a tiktoken file or Tekken's, with its neighbours.

    Raises EquitokError, naming the file and the cause, if it is none of them or cannot be used.
    """
    with path.open("rb") as file:
        start = file.read(256)
    is_vocab = path.name == VOCAB and path.with_name(MERGES).exists()
    is_config = path.name in CONFIGS and path.with_name(MODEL).exists()
    is_json = not (sentencepiece.is_model(start) or tiktoken_files.is_rank_file(start) or is_vocab or is_config)
    documents = Documents.read(path) if is_json else None
    with naming_mistakes(path):
        if documents or is_vocab:
            definition = _from_documents(documents or read_vocab_and_merges(path))
        elif is_config:
            definition = _from_documents(read_model_folder(path.with_name(MODEL)))
        elif tiktoken_files.is_rank_file(start):
            arguments = path.with_name(f"{path.name}.json")
            definition = tiktoken_files.from_rank_file(
                path.read_bytes(), read_object(arguments) if arguments.exists() else None
            )
        else:
            definition = sentencepiece.from_model(path.read_bytes(), read_config(path.parent))
        definition.check()
    return definition


@contextmanager
def naming_mistakes(tokenizer: Location) -> Iterator[None]:
    """Turns whatever a bad file causes inside the block into an EquitokError that names the tokenizer."""
    try:
        yield
    except EquitokError as error:
        raise EquitokError(f"Cannot use {tokenizer}. {error}") from None
    except (AttributeError, IndexError, KeyError, TypeError, ValueError) as error:
        raise EquitokError(f"{tokenizer} is not a well-formed tokenizer ({type(error).__name__}: {error}).") from error


def _from_documents(documents: Documents) -> Definition:
    if tiktoken_files.is_tekken(documents.tokenizer):
        return tiktoken_files.from_tekken(documents.tokenizer)
    tokenizer = to_version_1(documents.tokenizer)
    vocab = ids_of(tokenizer["model"])
    added = added_tokens(tokenizer.get("added_tokens") or [], documents.config, vocab)
    ids = {token["content"]: token["id"] for token in added}
    every = [*(vocab | ids).values()]
    if len(set(every)) < len(every) or min(every) < 0 or max(every) >= (1 << lib.EQ_ID_BITS) - 1:
        raise EquitokError(f"Its ids must be distinct, and between 0 and {(1 << lib.EQ_ID_BITS) - 2:,}.")
    try:
        inner, table = without_rewriter(tokenizer)
        definition = with_added(_for_the_core(inner, ids), added)
        definition = replace(definition, scheme=replace(definition.scheme, rewrite=table))
        if definition.needs_rewriter:
            raise EquitokError("It has added tokens or another normaliser together with its rewriting steps.")
        tokenizer = inner
    except EquitokError as reason:
        if documents.morf_map is not None or isinstance(reason, PatternTooLargeError):
            raise
        definition = _for_tokenizers(tokenizer, ids, str(reason))
    if documents.morf_map is not None:
        definition = replace(definition, scheme=_with_morf_map(definition.scheme, documents))
    definition = with_config(with_added(definition, added), documents.config)
    return _without_derived_scores(_with_other_stages(definition, tokenizer))


def _for_the_core(tokenizer: Json, added: dict[str, int]) -> Definition:
    """Reads a tokenizer that the C core runs. Raises EquitokError, with the reason, for any other."""
    model = tokenizer["model"]
    matching, scheme = read_matching(model, is_byte_level(tokenizer)), read_scheme(tokenizer)
    check_decoder(tokenizer)
    vocabulary = read_vocabulary(model, matching, scheme, added)
    fuses = matching == "unigram" or vocabulary.unknown is None or bool(model.get("fuse_unk"))
    inherited = Inherited(ignore_merges=bool(model.get("ignore_merges")), fuse_unknown=fuses)
    return Definition(scheme, vocabulary, matching, inherited=inherited)


def _for_tokenizers(tokenizer: Json, added: dict[str, int], reason: str) -> Definition:
    """Reads a tokenizer that the tokenizers package will run. `reason` says why the C core does not."""
    Stock(tokenizer)  # raises if that package cannot load it either
    scheme = Scheme(SplitRule("none"))
    vocabulary = read_vocabulary(tokenizer["model"], "other", scheme, added)
    return Definition(scheme, vocabulary, "other", inherited=Inherited(document=tokenizer, reason=reason))


def _with_morf_map(scheme: Scheme, documents: Documents) -> Scheme:
    if scheme.normalizer or scheme.spacing:
        raise EquitokError("It has a normalizer or a dummy prefix after its rewriter.")
    ours = documents.config[MARK]["rewriter"]
    normalizer = Normalizer.from_json(ours["normalizer"]) if ours["normalizer"] else None
    return replace(scheme, normalizer=normalizer, rewrite=RewriteTable(documents.morf_map or {}, ours["orphans"]))


def _with_other_stages(definition: Definition, tokenizer: Json) -> Definition:
    """Keeps the file's post-processor, truncation and padding, and its decoder if that is an unusual one."""
    stages = {stage: tokenizer[stage] for stage in ("truncation", "padding") if tokenizer.get(stage)}
    if (
        definition.matching in ("unigram", "character_merges")
        and tokenizer.get("decoder") != write_stages(definition)["decoder"]
    ):
        stages["decoder"] = tokenizer.get("decoder")
    inherited = replace(definition.inherited, post_processor=tokenizer.get("post_processor"), stages=stages)
    return replace(definition, inherited=inherited)


def _without_derived_scores(definition: Definition) -> Definition:
    """Drops the scores of Unigram's unmatched ids, if writing the file would compute the same ones again."""
    if definition.matching != "unigram":
        return definition
    vocabulary = definition.vocabulary
    scores = [score if token else 0.0 for token, score in zip(vocabulary.tokens, vocabulary.scores, strict=True)]
    plain = replace(definition, vocabulary=replace(vocabulary, scores=scores))
    return plain if file_scores(plain) == file_scores(definition) else definition
