"""Lists each token of an extended tokenizer with the base's tokens that spell it, for initialising embeddings."""

import json
from pathlib import Path

from equitok.model.definition import Definition
from equitok.model.spelling import spellings
from equitok.runtime import Tokenizer

FILE = "training/new_tokens.json"
FORMAT_VERSION = 1


def write(base: Definition, extended: Definition, path: Path) -> None:
    """Writes one learned token to a line, so that the file can be read as well as parsed."""
    first, tokens, spelled = len(base.vocabulary.tokens), extended.vocabulary.tokens, spellings(extended)
    new = [index for index in range(first, len(tokens)) if tokens[index]]
    encoded = Tokenizer.from_definition(base).encode_words([tokens[index] for index in new])
    rows = (
        {"id": index, "token": spelled[index], "text": tokens[index].decode(errors="replace"), "pieces": pieces}
        for index, pieces in zip(new, encoded, strict=True)
    )
    lines = ",\n".join(json.dumps(row, ensure_ascii=False) for row in rows)
    header = f'"format_version": {FORMAT_VERSION}, "base_vocab_size": {first}'
    path.write_text(f'{{{header}, "tokens": [\n{lines}\n]}}\n', encoding="utf-8")
