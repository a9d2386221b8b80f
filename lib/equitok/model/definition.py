"""Everything that decides a tokenizer's ids. Each file format is a way of writing a `Definition` down."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from equitok.core.errors import EquitokError
from equitok.model.framing import Tokens, tokens_around
from equitok.model.text_steps import Scheme
from equitok.model.vocabulary import ALPHABET, Vocabulary, unspell
from equitok.text.spacing import MARKER

__all__ = ["Definition", "Inherited", "Matching", "Scheme"]

Matching = Literal["merges", "longest", "character_merges", "unigram", "other"]
"""The kind of model, which is how it turns a word into tokens:

- `merges`: byte-level BPE. A word starts as its bytes.
- `longest`: the longest token from the left, over bytes.
- `character_merges`: BPE as in SentencePiece. A word starts as its characters.
- `unigram`: the tokens with the highest sum of scores. They are whole characters.
- `other`: whatever `Inherited.document` says, run by the tokenizers package.

Under `character_merges` and `unigram`, a character with no token becomes `Vocabulary.fallback` bytes or
`Vocabulary.unknown`.
"""


@dataclass(frozen=True)
class Inherited:
    """The features that usually come from someone else's tokenizer. Extending or resizing it keeps all of this."""

    added: dict[str, int] = field(default_factory=dict)
    """The added tokens that are not special, with their ids. Ordinary text can yield them."""
    normalized: tuple[str, ...] = ()
    """The added tokens, special or not, that are looked for after the others, in normalised text."""
    ignore_merges: bool = False
    """A word that is in the vocabulary is that token, whatever the merges would make of it."""
    post_processor: dict[str, Any] | None = None
    """The `post_processor` of its tokenizer.json."""
    config: dict[str, Any] = field(default_factory=dict)
    """Settings for transformers, such as `model_max_length`."""
    unlisted: tuple[str, ...] | None = None
    """The special tokens that a foreign tokenizer_config.json does not name. None if there was no such file."""
    model_type: str | None = None
    """The type of the model beside it, if transformers took the tokenizer's class from that."""
    stages: dict[str, Any] = field(default_factory=dict)
    """The `truncation`, `padding` and `decoder` of its tokenizer.json, where they are not what Equitok writes."""
    options: dict[str, list[str]] = field(default_factory=dict)
    """For the added tokens that have any, which of `lstrip`, `rstrip` and `single_word` are on."""
    fuse_unknown: bool = True
    """A run of unknown characters is one unknown token."""
    sentencepiece: str | None = None
    """A SentencePiece model without its pieces, in base 64. If it is set, text is encoded as that library does."""
    document: dict[str, Any] | None = None
    """The whole tokenizer.json of a model whose matching is `other`."""
    reason: str = ""
    """Why the C core cannot run `document`."""


@dataclass(frozen=True)
class Definition:
    """A tokenizer of any kind: how text becomes words, the vocabulary, and how words become tokens."""

    scheme: Scheme
    vocabulary: Vocabulary
    matching: Matching = "merges"
    specials: dict[str, int] = field(default_factory=dict)
    """Special tokens and their ids. At those ids, `vocabulary.tokens` is usually empty."""
    roles: dict[str, str] = field(default_factory=dict)
    """Which special token is `bos`, `eos`, `pad` and `unk`."""
    chat_template: str | list[dict[str, str]] | None = None
    """A template, or a list of them, each with its `name`."""
    add_bos: bool = False
    """Whether transformers puts `bos` before a text, through a post-processor."""
    add_eos: bool = False
    """Whether transformers puts `eos` after a text."""
    inherited: Inherited = field(default_factory=Inherited)

    @property
    def added(self) -> dict[str, int]:
        """Every token that is found in the text before it is split: the special ones, and a base's others."""
        return self.specials | self.inherited.added

    @property
    def byte_level(self) -> bool:
        """Whether tokens may hold parts of characters, so that files spell them with one letter for each byte."""
        return self.matching in ("merges", "longest")

    @property
    def needs_rewriter(self) -> bool:
        """Whether text must be rewritten before tokenizer.json sees it, because that file cannot do so itself."""
        table = self.scheme.rewrite
        if table is None:
            return False
        # Equitok shields added tokens from the normaliser and the rewriter even where they count as ordinary text.
        # The steps of tokenizer.json cannot do that.
        shields = self.scheme.normalizer or not table.rules.keys().isdisjoint("".join(self.added))
        return bool(shields or not table.fits_in_file)

    @property
    def user_defined_pieces(self) -> set[str]:
        """The pieces that a SentencePiece BPE model finds in the normalised text before it merges."""
        inherited = self.inherited
        is_bpe_model = inherited.sentencepiece is not None and self.matching == "character_merges"
        return inherited.added.keys() & inherited.normalized if is_bpe_model else set()

    def with_role(self, role: str) -> Tokens:
        """Returns the special token that has this role, as a list that is empty if none has."""
        return [(self.roles[role], self.specials[self.roles[role]])] if role in self.roles else []

    @property
    def framing(self) -> tuple[Tokens, Tokens]:
        """The tokens that transformers puts before each text, and those that it puts after it."""
        is_own = self.add_bos or self.add_eos
        before, after = tokens_around(None if is_own else self.inherited.post_processor)
        if not before and (self.add_bos or self.inherited.config.get("add_bos_token")):
            before = self.with_role("bos")
        return before, self.with_role("eos") if self.add_eos else after

    @property
    def wants_bos(self) -> bool:
        """Whether transformers puts `bos` before each text."""
        return "bos" in self.roles and self.framing[0][:1] == self.with_role("bos")

    def with_specials(self, tokens: Iterable[str]) -> Definition:
        """Returns the tokenizer with these special tokens. New ones take the next ids."""
        vocabulary, specials = self.vocabulary.copy(), dict(self.specials)
        for token in tokens:
            if token in self.inherited.added:
                raise EquitokError(f"{token!r} is already an added token that is not special.")
            if token not in specials:
                specials[token] = len(vocabulary.tokens)
                vocabulary.reserve()
        return replace(self, vocabulary=vocabulary, specials=specials)

    def _spelled(self, token: str) -> bytes:
        """Returns the bytes of the ordinary token that tokenizer.json would spell this way, or b"" if none could be."""
        if self.byte_level:
            return unspell(token) if ALPHABET.issuperset(token) else b""
        if self.scheme.spacing.marker:
            return b"" if " " in token else token.replace(MARKER, " ").encode()
        return token.encode()

    def check(self) -> None:
        """Raises EquitokError for special tokens or roles that would not behave the same in every runtime."""
        if self.vocabulary.scores and len(self.vocabulary.scores) != len(self.vocabulary.tokens):
            raise EquitokError("A vocabulary has one score for each id, or none.")
        for token, index in self.added.items():
            if not token:
                raise EquitokError("A special token cannot be empty.")
            if self.scheme.rewrite:
                self.scheme.rewrite.check_kept(token)
            # tokenizer.json has one entry for each spelling.
            if self.vocabulary.ids.get(self._spelled(token), index) != index:
                raise EquitokError(f"{token!r} is an ordinary token, so it cannot be special. Try '<|{token}|>'.")
        needed = [role for role, wanted in (("bos", self.add_bos), ("eos", self.add_eos)) if wanted]
        for role in [*self.roles, *needed]:
            if self.roles.get(role) not in self.specials:
                raise EquitokError(f"No special token has the role {role}. Name one in the setting roles.")
