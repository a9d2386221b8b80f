"""Encodes texts with each folder under whichever `tokenizers` is first on the path, and has it save the file again."""

import json
import sys
import warnings
from pathlib import Path

import tokenizers

from equitok import Tokenizer
from equitok.formats.tokenizers_package import Stock

warnings.simplefilter("ignore")
texts, out, *folders = sys.argv[1:]
texts, ids = json.loads(Path(texts).read_bytes()), []
for place, folder in enumerate(map(Path, folders)):
    print(folder, file=sys.stderr)
    ours = Tokenizer.load(folder)
    given = [*map(ours.rewriter.rewrite_text, texts)] if ours.rewriter else texts
    stock = Stock(json.loads((folder / "tokenizer.json").read_bytes()))
    ids.append([ours.encode_batch(texts, allow_special=True), stock.encode(given, True)])
    tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json")).save(f"{out}/{place}.json")
print(json.dumps([tokenizers.__version__, ids]))
