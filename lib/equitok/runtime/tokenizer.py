"""`Tokenizer`: text to ids and back."""

from __future__ import annotations

import mmap
import warnings
from collections.abc import Iterable
from functools import partial
from importlib.resources import as_file, files
from itertools import pairwise
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from equitok import formats
from equitok.core.errors import EquitokError
from equitok.core.native import Strings
from equitok.formats.folder import read_trie
from equitok.formats.triefile import TrieFile
from equitok.model.definition import Definition
from equitok.runtime import display, losses
from equitok.runtime.batches import Encoded, spread
from equitok.runtime.core_engine import CoreEngine
from equitok.runtime.encoder import Ids
from equitok.runtime.engine import Engine
from equitok.runtime.ids import IdsLike, IdTable
from equitok.runtime.rewriter import ByteRewriter, table_outside_file
from equitok.runtime.stock_engine import StockEngine
from equitok.runtime.streams import DecodeStream, EncodeStream
from equitok.runtime.transformers import convert
from equitok.runtime.truth import Match, TruthSet
from equitok.storage.locations import as_location
from equitok.text.strings import as_bytes, pack, single, utf8

if TYPE_CHECKING:
    import pyarrow as pa

Text = str | bytes | bytearray | memoryview | mmap.mmap


class Tokenizer:
    """Safe to share between threads. One that was loaded from a trie file pickles as a reference to that file.

    A special token in a text is ordinary text unless a call says `allow_special=True`. Every call that takes text
    raises EquitokError for invalid UTF-8 or a lone surrogate, and every call that takes ids for one out of range.
    """

    def __init__(self, trie: TrieFile) -> None:
        self._adopt(trie)

    def _adopt(self, trie: TrieFile) -> None:
        self._trie, self._ids = trie, IdTable(trie)
        self._engine: Engine = StockEngine(trie) if trie.outline.matching == "other" else CoreEngine(trie)

    def __reduce__(self) -> tuple[Any, ...]:
        return Tokenizer, (self._trie,)

    def __repr__(self) -> str:
        return f"<Tokenizer of {self.vocab_size:,} tokens{f' from {self._trie.path}' if self._trie.path else ''}>"

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Tokenizer:
        """Loads a run, a tokenizer's folder or file, or a hub model, by its path, URI or name.

        A file is a tokenizer.json, a trie file, an export, a SentencePiece model, a tiktoken file or Tekken's JSON.
        Warns if the C core does not run this kind. Raises EquitokError if there is none, or it cannot be used.

        >>> Tokenizer.load("openai-community/gpt2").vocab_size
        50257
        """
        trie = read_trie(path)
        if reason := trie.outline.inherited.reason:
            warnings.warn(f"{path} runs through the tokenizers package, which is slower. {reason}", stacklevel=1)
        return cls(trie)

    @classmethod
    def from_definition(cls, definition: Definition) -> Tokenizer:
        """Returns the tokenizer that this data describes. Raises EquitokError if it contradicts itself."""
        definition.check()
        return cls(TrieFile.build(definition))

    @classmethod
    def from_default(cls) -> Tokenizer:
        """Returns a small Amharic tokenizer for a first try. It comes with the package."""
        with as_file(files("equitok") / "languages" / "amharic_default.json") as path:
            return cls.load(path)

    def save(self, path: str | PathLike[str]) -> None:
        """Writes one file if the path or URI ends in .json, and otherwise a tokenizer folder.

        Given a run's folder, it writes the run's tokenizer/. Raises EquitokError rather than replace a file that
        Equitok did not write.
        """
        target = as_location(path)
        if target.suffix == ".json":
            formats.write_bundle(self.definition, target)
        else:
            formats.write_folder(self.definition, target / "tokenizer" if (target / "tokenizer").is_dir() else target)

    def to_transformers(self, **options: Any) -> Any:
        """Returns a transformers tokenizer that takes raw text, rewriter or not. `options` go to `from_pretrained`.

        Raises EquitokError if transformers is not installed.
        """
        converted = convert(self.definition, **options)
        # The streamers use this copy. It has no path, so a pickle of the result needs no file.
        converted.equitok_tokenizer = Tokenizer(TrieFile(self._trie.image.tobytes()))
        return converted

    @property
    def definition(self) -> Definition:
        """The whole tokenizer as data, which is built again on each use."""
        return self._trie.definition()

    @property
    def vocab_size(self) -> int:
        """The number of ids, special tokens included."""
        return len(self._trie)

    @property
    def special_tokens(self) -> dict[str, int]:
        """The special tokens, with their ids."""
        return dict(self._trie.outline.specials)

    @property
    def rewriter(self) -> ByteRewriter | None:
        """What text must go through before tokenizer.json sees it, or None if the tokenizer has no rewriter.

        It changes nothing if tokenizer.json does the rewriting itself.
        """
        outline, table = self._trie.outline, table_outside_file(self._trie)
        return ByteRewriter(table, outline.added, normalizer=outline.scheme.normalizer) if table else None

    @property
    def wants_bos(self) -> bool:
        """Whether the tokenizer's files ask for BOS before each text. `encode` adds it only if told to."""
        return self._trie.outline.wants_bos

    @property
    def lossless(self) -> bool:
        """Whether every text decodes to itself. If not, `count_lost` measures what given texts lose."""
        return losses.is_lossless(self._trie)

    def special_id(self, role: str) -> int:
        """Returns the id of the token that is `bos`, `eos`, `pad` or `unk`. Raises EquitokError if none is."""
        outline = self._trie.outline
        if role not in outline.roles:
            raise EquitokError(f"This tokenizer has no {role} token. Train with one named in the setting roles.")
        return outline.specials[outline.roles[role]]

    def add_special_tokens(self, tokens: Iterable[str]) -> list[int]:
        """Adds special tokens, and returns their ids. A new token takes the next id, and a known one keeps its own.

        No other thread may be using the tokenizer. Raises EquitokError for a string that is an ordinary token.
        """
        tokens = [tokens] if isinstance(tokens, str) else list(tokens)
        definition = self.definition.with_specials(utf8(token).decode() for token in tokens)
        definition.check()
        self._adopt(TrieFile.build(definition))
        return [definition.specials[token] for token in tokens]

    def encode(self, text: Text, allow_special: bool = False, *, bos: bool = False, eos: bool = False) -> list[int]:
        """Encodes a string, or UTF-8 in any buffer, into ids.

        Text that spells a special token is encoded as ordinary text, so that a user's input cannot steer a model.
        `allow_special` gives it the token's own id. `bos` and `eos` put those tokens around the ids, and raise
        EquitokError if there are none.

        >>> tok = Tokenizer.load("openai-community/gpt2")
        >>> tok.encode("hello world")
        [31373, 995]
        >>> tok.encode("<|endoftext|>")
        [27, 91, 437, 1659, 5239, 91, 29]
        >>> tok.encode("<|endoftext|>", allow_special=True)
        [50256]
        """
        engine = self._engine
        shortcut = engine.shortcuts[allow_special]
        ids = shortcut(text) if shortcut else None
        if ids is None:
            ids = engine.encode_list(as_bytes(text), allow_special)
        if bos:
            ids.insert(0, self.special_id("bos"))
        if eos:
            ids.append(self.special_id("eos"))
        return ids

    def encode_to_numpy(self, text: Text, allow_special: bool = False) -> Ids:
        """Returns the ids as a uint32 array. Bytes, a mapped file and other buffers are read in place."""
        return self._engine.encode(as_bytes(text), allow_special)

    def _encode_many(self, texts: Iterable[Text] | pa.Array, threads: int | None, allow_special: bool) -> Encoded:
        if isinstance(texts, str | bytes):
            raise TypeError("A batch is a list of texts. For one text, use encode.")
        strings = Strings.of(texts) if hasattr(texts, "null_count") else pack([*map(as_bytes, texts)])
        self._engine.expect(int(strings.offsets[-1] - strings.offsets[0]))
        return spread(partial(self._engine.encode_each, allow_special=allow_special), strings, threads)

    def encode_batch(
        self, texts: Iterable[Text] | pa.Array, threads: int | None = None, *, allow_special: bool = False
    ) -> list[list[int]]:
        """Returns the ids of each text, made on `threads` threads or else on all cores."""
        ids, ends = self._encode_many(texts, threads, allow_special)
        return [ids[start:end].tolist() for start, end in pairwise(ends.tolist())]

    def encode_arrow(self, array: pa.Array, threads: int | None = None, *, allow_special: bool = False) -> pa.Array:
        """Takes a string or binary array, read in place, and returns large_list<uint32>. A null gives an empty list."""
        import pyarrow as pa

        ids, ends = self._encode_many(array, threads, allow_special)
        # The arrays are made from buffers, because Arrow loads pandas to convert a NumPy array.
        values = pa.Array.from_buffers(pa.uint32(), len(ids), [None, pa.py_buffer(ids)])
        kind = pa.large_list(pa.uint32())
        return pa.Array.from_buffers(kind, len(ends) - 1, [None, pa.py_buffer(ends)], children=[values])

    def encode_words(self, words: Iterable[bytes]) -> list[list[int]]:
        """Returns the ids of each word's bytes as the model matches them: not normalised, rewritten, spaced or split.

        A word may hold part of a character, as another tokenizer's token may.
        """
        return self._engine.encode_words(list(words))

    def encode_with_offsets(self, text: Text, allow_special: bool = False) -> tuple[list[int], list[tuple[int, int]]]:
        """Returns the ids and their spans of characters, which cover `text`. Tokens that share a character overlap."""
        return self._engine.encode_with_offsets(bytes(as_bytes(text)), allow_special)

    def encode_with_matches(
        self, text: Text, truth: TruthSet, allow_special: bool = False
    ) -> tuple[list[int], list[Match]]:
        """Returns the ids and `truth.find(text)`, from one pass over the text."""
        ids, rows = self.encode_with_matches_to_numpy(text, truth, allow_special)
        return ids.tolist(), truth.name(rows)

    def encode_with_matches_to_numpy(
        self, text: Text, truth: TruthSet, allow_special: bool = False
    ) -> tuple[Ids, NDArray[np.int64]]:
        """Returns the ids and `truth.find_to_numpy(text)`, as arrays."""
        return self._engine.encode_with_matches(as_bytes(text), truth, allow_special)

    def stream(self, allow_special: bool = False) -> EncodeStream:
        """Returns an encoder for a text that comes in chunks."""
        return EncodeStream(partial(self._engine.sink, allow_special=allow_special))

    def decode(self, ids: IdsLike, *, skip_special: bool = False) -> str:
        """Decodes ids into a string. Bytes that are not a whole character become U+FFFD.

        >>> Tokenizer.load("openai-community/gpt2").decode([31373, 995])
        'hello world'
        """
        return str(self._decode(ids, skip_special).data, "utf-8", "replace")

    def decode_bytes(self, ids: IdsLike, *, skip_special: bool = False) -> bytes:
        """Decodes ids into bytes. Like `decode`, it drops SentencePiece's dummy prefix; `token_bytes` does not."""
        return self._decode(ids, skip_special).tobytes()

    def _decode(self, ids: IdsLike, skip_special: bool) -> NDArray[np.uint8]:
        array = self._ids.checked(ids, skip_special)
        text = self._engine.decode_each(array, np.array([0, len(array)], np.int64))
        return text.data[text.offsets[0] :]

    def _decode_each(self, lists: pa.Array, skip_special: bool) -> Strings:
        import pyarrow.compute as pc

        values = pc.list_flatten(lists)
        if values.null_count:
            raise EquitokError("A list of ids holds a null.")
        ids = self._ids.checked(np.asarray(values))
        ends = np.append(0, np.cumsum(np.asarray(pc.list_value_length(lists).fill_null(0)), dtype=np.int64))
        if skip_special:
            kept = self._ids.is_ordinary[ids]
            ids, ends = ids[kept], np.append(0, np.cumsum(kept))[ends]
        return self._engine.decode_each(ids, ends)

    def decode_arrow(self, lists: pa.Array, *, skip_special: bool = False) -> pa.Array:
        """Takes an Arrow array of lists of ids, and returns large_string, as `decode` would. A null gives ""."""
        return losses.as_valid_strings(self._decode_each(lists, skip_special))

    def count_lost(self, texts: pa.Array, ids: pa.Array) -> NDArray[np.int64]:
        """Takes texts and `encode_arrow` of them, and returns how many bytes of each do not come back in decoding."""
        return losses.missing_bytes(Strings.of(texts), self._decode_each(ids, False))

    def decode_stream(self, *, skip_special: bool = False) -> DecodeStream:
        """Returns a decoder for ids that come a few at a time."""
        return DecodeStream(partial(self._ids.checked, skip_special=skip_special), self._engine.restorer)

    def token_bytes(self, index: int) -> bytes:
        """Returns the bytes that one id stands for inside a text, with its leading space if it has one."""
        data = self._trie.texts[self._ids.checked([index])[0]]
        return self._trie.backward.apply(single(data)).data.tobytes() if self._trie.backward else data

    def tokenize(
        self, text: Text, allow_special: bool = False, *, style: Literal["bytes", "text", "marked"] = "bytes"
    ) -> list[str]:
        """Returns the tokens of a text as strings. Raises EquitokError for an unknown style.

        `bytes` spells them as tokenizer.json does. `text` and `marked` (with ## and </w>) are for reading.
        """
        ids = self.encode(text, allow_special)
        if style == "bytes":
            return self.convert_ids_to_tokens(ids)
        if style not in ("text", "marked"):
            raise EquitokError(f"There is no token style {style!r}. Use bytes, text or marked.")
        tokens = [*map(self.token_bytes, ids)]
        return display.marked(tokens) if style == "marked" else [*map(display.readable, tokens)]

    def detokenize(self, tokens: Iterable[str]) -> str:
        """Returns the text of tokens in the `bytes` style. Raises EquitokError for a string that is no token."""
        return self.decode(self.convert_tokens_to_ids(tokens))

    def convert_ids_to_tokens(self, ids: IdsLike) -> list[str]:
        """Returns each id as tokenizer.json spells it."""
        return self._ids.spell(ids)

    def convert_tokens_to_ids(self, tokens: Iterable[str]) -> list[int]:
        """Returns the id of each spelling. Raises EquitokError for a string that is no token."""
        return [*map(self._ids.identify, tokens)]
