"""What the tests of every language's recipe share."""

import gzip

from tokenizers import Tokenizer as Stock

import equitok


def held_out(corpora, lang):
    return (
        gzip.decompress((corpora / "parallel" / f"test.{lang}.txt.gz").read_bytes()).decode().rstrip("\n").split("\n")
    )


def train_on_corpus(corpora, lang, recipe, out=None, **settings):
    return equitok.train({lang: corpora / "train" / f"{lang}.txt.gz"}, recipe, out, baselines=(), **settings)


def stock(run):
    return Stock.from_file(str(run / "tokenizer" / "tokenizer.json"))


def stock_ids(run, lines):
    """What `tokenizers` makes of each line, after the rewriter if there is one."""
    table = run / "tokenizer" / "morf_map.json"
    if table.exists():
        lines = list(map(equitok.ByteRewriter(table).rewrite_text, lines))
    return [encoding.ids for encoding in stock(run).encode_batch(lines)]


def token_count(tokenizer, lines):
    return sum(map(len, tokenizer.encode_batch(lines)))
