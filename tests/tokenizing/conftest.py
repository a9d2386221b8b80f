import pytest
import tokenizers

import equitok
from corpus_files import write
from equitok.tokenizing import corpus
from token_shards import DOCUMENTS


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    out = tmp_path_factory.mktemp("run")
    equitok.train(DOCUMENTS, "plain", out, vocab_size=500, special_tokens=["<|eos|>"], roles={"eos": "<|eos|>"})
    return out


@pytest.fixture
def inputs(tmp_path):
    return {lang: [write(tmp_path / lang, "a.txt", documents)] for lang, documents in DOCUMENTS.items()}


@pytest.fixture
def expected(run):
    stock = tokenizers.Tokenizer.from_file(str(run / "tokenizer" / "tokenizer.json"))
    stock.encode_special_tokens = True
    eos = stock.token_to_id("<|eos|>")
    return {lang: [[*stock.encode(text).ids, eos] for text in texts] for lang, texts in DOCUMENTS.items()}


@pytest.fixture
def encoded(monkeypatch):
    """The names of the units that get encoded."""
    names, encode = [], corpus.encode_split

    def noting(job, mark, assignment, *rest):
        receipt = encode(job, mark, assignment, *rest)
        names.append(assignment.name)
        return receipt

    monkeypatch.setattr(corpus, "encode_split", noting)
    return names
