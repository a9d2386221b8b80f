"""A transformers tokenizer that takes raw text.

Every way into transformers, from chat templates to pairs, ends at its `tokenizers` back end. So the rewriter goes
there, where nothing can get round it.
"""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any

import numpy as np

from equitok.core.errors import EquitokError
from equitok.formats import write_folder
from equitok.formats.filenames import MORF_MAP
from equitok.model.definition import Definition
from equitok.runtime.rewriter import ByteRewriter
from equitok.storage.jsonfile import write_json

Span = tuple[int, int]


def convert(definition: Definition, rewriter: ByteRewriter | None, **options: Any) -> Any:
    """Returns a `PreTrainedTokenizerFast`. Raises EquitokError if transformers is not installed."""
    try:
        from transformers import PreTrainedTokenizerFast
    except ImportError:
        raise EquitokError("This needs the transformers package: pip install 'equitok[transformers]'.") from None

    with TemporaryDirectory() as folder:
        settings = {key: value for key, value in definition.inherited.config.items() if key != "tokenizer_class"}
        write_folder(replace(definition, inherited=replace(definition.inherited, config=settings)), folder)
        tokenizer = PreTrainedTokenizerFast.from_pretrained(folder, **options)
    if rewriter:
        tokenizer._tokenizer = _RewritingBackend(tokenizer.backend_tokenizer, rewriter)
    return tokenizer


class _RewritingBackend:
    """A `tokenizers.Tokenizer` with the rewriter before it and after it."""

    _inner: Any
    _rewriter: ByteRewriter

    def __init__(self, inner: Any, rewriter: ByteRewriter) -> None:
        vars(self).update(_inner=inner, _rewriter=rewriter)
        self._keep_added_tokens()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._inner, name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._inner, name, value)

    def __reduce__(self) -> tuple[Any, ...]:
        return _RewritingBackend, (self._inner, self._rewriter)

    def _keep_added_tokens(self) -> None:
        added = [token.content for token in self._inner.get_added_tokens_decoder().values()]
        vars(self)["_rewriter"] = ByteRewriter(self._rewriter.table, added, normalizer=self._rewriter.normalizer)

    def add_tokens(self, tokens: Any) -> Any:
        count = self._inner.add_tokens(tokens)
        self._keep_added_tokens()
        return count

    def add_special_tokens(self, tokens: Any) -> Any:
        count = self._inner.add_special_tokens(tokens)
        self._keep_added_tokens()
        return count

    def _rewrite(self, item: Any) -> Any:
        return self._rewriter.rewrite_text(item) if isinstance(item, str) else type(item)(map(self._rewrite, item))

    def encode_batch(self, items: Any, is_pretokenized: bool = False, add_special_tokens: bool = True) -> list[Any]:
        encodings = self._inner.encode_batch(self._rewrite(items), is_pretokenized, add_special_tokens)
        return [_Encoding(encoding, item, self._rewriter) for encoding, item in zip(encodings, items, strict=True)]

    encode_batch_fast = encode_batch

    def encode(self, sequence: Any, pair: Any = None, *flags: bool, **options: bool) -> Any:
        return self.encode_batch([sequence if pair is None else (sequence, pair)], *flags, **options)[0]

    def decode(self, ids: Any, skip_special_tokens: bool = True) -> str:
        return self._rewriter.restore_text(self._inner.decode(ids, skip_special_tokens))

    def decode_batch(self, sequences: Any, skip_special_tokens: bool = True) -> list[str]:
        return [self.decode(ids, skip_special_tokens) for ids in sequences]

    @property
    def decoder(self) -> Any:
        return SimpleNamespace(decode=lambda tokens: self._rewriter.restore_text(self._inner.decoder.decode(tokens)))

    def save(self, path: str, pretty: bool = True) -> None:
        self._inner.save(path, pretty)
        write_json(Path(path).with_name(MORF_MAP), self._rewriter.table.rules)


class _Encoding:
    """A `tokenizers.Encoding` whose positions refer to the raw text."""

    def __init__(self, inner: Any, item: Any, rewriter: ByteRewriter) -> None:
        self._inner, self._item, self._rewriter = inner, item, rewriter

    def __getattr__(self, name: str) -> Any:
        return getattr(self._inner, name)

    def __len__(self) -> int:
        return len(self._inner)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Encoding, (self._inner, self._item, self._rewriter)

    @property
    def overflowing(self) -> list[_Encoding]:
        return [_Encoding(more, self._item, self._rewriter) for more in self._inner.overflowing]

    @cached_property
    def offsets(self) -> list[Span]:
        offsets = np.array(self._inner.offsets, np.int64).reshape(-1, 2)
        sequences = self._item if self._inner.n_sequences == 2 else [self._item]
        rows: dict[str, list[int]] = {}
        for row, (sequence, word) in enumerate(zip(self._inner.sequence_ids, self._inner.word_ids, strict=True)):
            if sequence is not None and offsets[row, 0] < offsets[row, 1]:
                text = sequences[sequence]
                rows.setdefault(text if isinstance(text, str) else text[word], []).append(row)
        for text, chosen in rows.items():
            starts, ends = self._rewriter.sources(text)
            offsets[chosen] = np.column_stack([starts[offsets[chosen, 0]], ends[offsets[chosen, 1] - 1]])
        return [(start, end) for start, end in offsets.tolist()]

    def token_to_chars(self, token_index: int) -> Span | None:
        return self._inner.token_to_chars(token_index) and self.offsets[token_index]

    def word_to_chars(self, word_index: int, sequence_index: int = 0) -> Span | None:
        tokens = self._inner.word_to_tokens(word_index, sequence_index)
        return (self.offsets[tokens[0]][0], self.offsets[tokens[1] - 1][1]) if tokens else None

    def char_to_token(self, char_pos: int, sequence_index: int = 0) -> int | None:
        spans = enumerate(zip(self._inner.sequence_ids, self.offsets, strict=True))
        return next(
            (row for row, (of, (start, end)) in spans if of == sequence_index and start <= char_pos < end), None
        )

    def char_to_word(self, char_pos: int, sequence_index: int = 0) -> int | None:
        token = self.char_to_token(char_pos, sequence_index)
        return None if token is None else self._inner.word_ids[token]
