"""A transformers tokenizer that replaces morphemes or syllables with private-use characters before it splits text.

The rules are in morf_map.json, and tokenizer.json was trained on their output. Load the folder with
`AutoTokenizer.from_pretrained(folder, trust_remote_code=True)`. This file was written by Equitok, and does not need it.
"""

from __future__ import annotations

import json
import re
import unicodedata
from collections.abc import Iterable, Iterator
from copy import copy
from functools import cache, cached_property
from itertools import groupby
from pathlib import Path
from types import SimpleNamespace
from typing import Any, ClassVar

import tokenizers
from transformers import PreTrainedTokenizerFast

Span = tuple[int, int]

_ESCAPE = "\uf8ff"
"""Goes before a private-use symbol that was already in the text."""


class RewritingTokenizerFast(PreTrainedTokenizerFast):  # type: ignore[misc]
    """Takes raw text, and gives offsets in the raw text.

    tokenizer_config.json lists a special token whose value is null. The stock classes, which would skip the rewriting,
    fail on it with an error that quotes its name. This class drops that entry on loading and puts it back on saving.
    """

    vocab_files_names: ClassVar[dict[str, str]] = {"tokenizer_file": "tokenizer.json", "rules_file": "morf_map.json"}

    def __init__(self, rules_file: str, **settings: Any) -> None:
        self._guard: dict[str, None] = {}
        for key in ("extra_special_tokens", "model_specific_special_tokens"):
            if isinstance(named := settings.get(key), dict):
                self._guard |= {name: None for name, token in named.items() if token is None}
                settings[key] = {name: token for name, token in named.items() if token is not None}
        super().__init__(**settings)
        self._rules = json.loads(Path(rules_file).read_bytes())
        rewriter = _Rewriter(self._rules, **settings["equitok"]["rewriter"])
        self._tokenizer: Any = _RewritingBackend(self.backend_tokenizer, rewriter)

    @classmethod
    def convert_to_native_format(cls, **settings: Any) -> dict[str, Any]:
        """Keeps transformers 5 from taking only the vocabulary out of tokenizer.json."""
        return settings

    def _save_pretrained(self, save_directory: str, file_names: tuple[str, ...], **options: Any) -> tuple[str, ...]:
        config_file = Path(file_names[0])
        config = json.loads(config_file.read_bytes())
        is_list = isinstance(config.get("extra_special_tokens"), list)  # as transformers 5 saves it
        key = "model_specific_special_tokens" if is_list else "extra_special_tokens"
        config[key] = (config.get(key) or {}) | self._guard
        rules_file = config_file.with_name(config_file.name.replace("tokenizer_config", "morf_map"))
        for file, document in ((config_file, config), (rules_file, self._rules)):
            file.write_text(json.dumps(document, ensure_ascii=False, indent=2), encoding="utf-8")
        return (*super()._save_pretrained(save_directory, file_names, **options), str(rules_file))


def _longest_of(strings: Iterable[str]) -> str:
    """Returns a pattern that matches the longest of the strings. It is a trie, so each letter is compared once."""
    ordered = sorted(strings)
    branches = [
        re.escape(letter) + _longest_of(string[1:] for string in group)
        for letter, group in groupby(filter(None, ordered), lambda string: string[0])
    ]
    if not branches:
        return "" if ordered else "(?!)"
    return f"(?:{'|'.join(branches)}){'' if ordered[0] else '?'}"


class _Rewriter:
    """Normalises text if there is a normaliser, and replaces the leftmost-longest matches of the rules."""

    def __init__(self, rules: dict[str, str], orphans: dict[str, str], normalizer: dict[str, Any] | None) -> None:
        """`orphans` says how a symbol decodes when it is not part of any rule's output."""
        self._symbols = {_ESCAPE, *orphans}
        for target in rules.values():
            self._symbols.update([letter for letter in target if unicodedata.category(letter) == "Co"] or target[:1])
        self._forward = {symbol: _ESCAPE + symbol for symbol in self._symbols} | rules
        self._backward = {symbol: orphans.get(symbol, "\ufffd") for symbol in self._symbols}
        self._backward |= {target: source for source, target in reversed(self._forward.items())}
        self._sources, self._targets = re.compile(_longest_of(self._forward)), re.compile(_longest_of(self._backward))
        self._added = re.compile("(?!)")
        holder = {"normalizer": normalizer, "model": {"type": "BPE", "vocab": {}, "merges": []}}
        self._normalizer = tokenizers.Tokenizer.from_str(json.dumps(holder)).normalizer if normalizer else None

    def keeping(self, tokens: list[str]) -> _Rewriter:
        """Returns a rewriter that leaves these added tokens as they are."""
        for token in tokens:
            if not self._symbols.isdisjoint(token):
                raise ValueError(f"The added token {token!r} uses a character that the rewriter writes. Respell it.")
        rewriter = copy(self)
        rewriter._added = re.compile(f"({_longest_of(tokens)})")
        return rewriter

    def _parts(self, text: str) -> Iterator[tuple[str, bool]]:
        """Cuts a text at its added tokens. Yields each part, and whether it is one of those tokens."""
        return ((part, place % 2 == 1) for place, part in enumerate(self._added.split(text)))

    def _normalized(self, text: str) -> str:
        if self._normalizer is None:
            return text
        return "".join(part if added else self._normalizer.normalize_str(part) for part, added in self._parts(text))

    def rewrite(self, text: str) -> str:
        return "".join(
            part if added else self._sources.sub(lambda match: self._forward[match[0]], part)
            for part, added in self._parts(self._normalized(text))
        )

    def restore(self, text: str) -> str:
        return self._targets.sub(lambda match: self._backward[match[0]], text)

    def sources(self, text: str) -> list[Span]:
        """Returns, for each character of `rewrite(text)`, the span of `text` that it stands for."""
        before: list[Span] = []
        done = 0
        for part, added in self._parts(text):
            spans = (
                self._normalized_spans(part) if self._normalizer and not added else enumerate(range(1, len(part) + 1))
            )
            before += [(done + start, done + end) for start, end in spans]
            done += len(part)
        after: list[Span] = []
        done = base = 0
        for part, added in self._parts(self._normalized(text)):
            for match in () if added else self._sources.finditer(part):
                start, end = base + match.start(), base + match.end()
                after += before[done:start] + [(before[start][0], before[end - 1][1])] * len(self._forward[match[0]])
                done = end
            base += len(part)
        return after + before[done:]

    def _normalized_spans(self, text: str) -> list[Span]:
        """Returns, for each character of the normalised text, the span of `text` that it came from."""
        tracked = tokenizers.PreTokenizedString(text)
        tracked.normalize(self._normalizer and self._normalizer.normalize)
        tokenizers.pre_tokenizers.Split(tokenizers.Regex(r"[\s\S]"), "isolated").pre_tokenize(tracked)
        return [span for _, span, _ in tracked.get_splits("original", "char")]


class _RewritingBackend:
    """A `tokenizers.Tokenizer` that rewrites text before encoding it, and restores it after decoding.

    Every call in transformers, from pairs to chat templates, ends at this object, so none can skip the rewriting.
    """

    _inner: Any
    _rewriter: _Rewriter

    def __init__(self, inner: Any, rewriter: _Rewriter) -> None:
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
        vars(self)["_rewriter"] = self._rewriter.keeping(added)

    def add_tokens(self, tokens: Any) -> Any:
        count = self._inner.add_tokens(tokens)
        self._keep_added_tokens()
        return count

    def add_special_tokens(self, tokens: Any) -> Any:
        count = self._inner.add_special_tokens(tokens)
        self._keep_added_tokens()
        return count

    def _rewrite(self, item: Any) -> Any:
        return self._rewriter.rewrite(item) if isinstance(item, str) else type(item)(map(self._rewrite, item))

    def encode_batch(self, items: Any, is_pretokenized: bool = False, add_special_tokens: bool = True) -> list[Any]:
        encodings = self._inner.encode_batch(self._rewrite(items), is_pretokenized, add_special_tokens)
        return [_Encoding(encoding, item, self._rewriter) for encoding, item in zip(encodings, items, strict=True)]

    encode_batch_fast = encode_batch

    def encode(self, sequence: Any, pair: Any = None, *flags: bool, **options: bool) -> Any:
        return self.encode_batch([sequence if pair is None else (sequence, pair)], *flags, **options)[0]

    def decode(self, ids: Any, skip_special_tokens: bool = True) -> str:
        return self._rewriter.restore(self._inner.decode(ids, skip_special_tokens))

    def decode_batch(self, sequences: Any, skip_special_tokens: bool = True) -> list[str]:
        return [self.decode(ids, skip_special_tokens) for ids in sequences]

    @property
    def decoder(self) -> Any:
        return SimpleNamespace(decode=lambda tokens: self._rewriter.restore(self._inner.decoder.decode(tokens)))


class _Encoding:
    """A `tokenizers.Encoding` whose positions refer to the raw text."""

    def __init__(self, inner: Any, item: Any, rewriter: _Rewriter) -> None:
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
        sequences = self._item if self._inner.n_sequences == 2 else [self._item]
        sources, offsets = cache(self._rewriter.sources), []
        for (start, end), sequence, word in zip(
            self._inner.offsets, self._inner.sequence_ids, self._inner.word_ids, strict=True
        ):
            if sequence is None or start == end:
                offsets.append((start, end))
            else:
                text = sequences[sequence]
                spans = sources(text if isinstance(text, str) else text[word])
                offsets.append((spans[start][0], spans[end - 1][1]))
        return offsets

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
