"""The vocabulary that training starts from, and how many tokens the requested size leaves to learn."""

from collections.abc import Sequence
from dataclasses import dataclass

from equitok.core.errors import EquitokError
from equitok.model.definition import Definition, Matching
from equitok.model.vocabulary import Vocabulary
from equitok.settings import Settings
from equitok.settings.merges import MAX_VOCAB_SIZE


@dataclass(frozen=True)
class StartingVocabulary:
    """The tokens that exist before any is learned. A new tokenizer has only the bytes and the atoms."""

    base: Definition | None = None
    """The tokenizer that is being extended. Its tokens keep their ids."""
    atoms: Sequence[str] = ()
    """Characters that must each be a token."""

    @property
    def matching(self) -> Matching:
        """How a BPE that continues from here encodes a word."""
        return self.base.matching if self.base else "merges"

    def for_merging(self, room: int = 0) -> Vocabulary:
        """Returns the vocabulary before the first merge. A base gains at most `room` tokens for the atoms."""
        if self.base is None:
            start = Vocabulary()
            start.add_atoms(self.atoms)
            return start
        start, atoms = self.base.vocabulary.copy(), self.atoms
        units = [bytes([byte]) for byte in "".join(atoms).encode()] if self.base.byte_level else map(str.encode, atoms)
        for unit in [unit for unit in dict.fromkeys(units) if unit not in start.ids][:room]:
            start.add(unit)
        return start

    def room(self, settings: Settings, taken: int | None = None) -> int:
        """Returns how many tokens are left to learn beside `taken` tokens and the new special ones.

        `taken` defaults to the size of `for_merging()`.
        Raises EquitokError if the settings give no size, or one that is too small or too large.
        """
        if taken is None:
            taken = len((self.base.vocabulary if self.base else self.for_merging()).tokens)
        new_specials = set(settings.whole_tokens).difference(self.base.added if self.base else ())
        fixed = taken + settings.reserved + len(new_specials)
        if settings.num_merges is not None:
            if fixed + settings.num_merges > MAX_VOCAB_SIZE:
                raise EquitokError(f"A vocabulary holds at most {MAX_VOCAB_SIZE:,} tokens. Ask for fewer merges.")
            return settings.num_merges
        if settings.vocab_size is None:
            raise EquitokError("The vocabulary has no size. Give --vocab-size or --num-merges.")
        if settings.vocab_size < fixed:
            what = "the base's tokens" if self.base else "the bytes, atomic characters"
            raise EquitokError(
                f"A vocabulary size of {settings.vocab_size} is too small: {what} and special tokens take {fixed}. "
                f"Give --vocab-size {fixed} or more."
            )
        return settings.vocab_size - fixed
