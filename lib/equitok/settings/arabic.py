"""Settings for the Arabic normaliser, the affix segmenter and listed phrases."""

from pydantic import Field

from equitok.settings.group import Group
from equitok.settings.merges import MAX_VOCAB_SIZE
from equitok.storage.fields import LocationField


class ArabicSettings(Group):
    remove_urls: bool = True
    """The `arabic` normaliser removes web addresses."""
    remove_emails: bool = True
    """The `arabic` normaliser removes e-mail addresses."""
    remove_diacritics: bool = True
    """The `arabic` normaliser removes U+064B to U+0652."""
    remove_tatweel: bool = True
    """The `arabic` normaliser removes U+0640."""
    unify_alef: bool = True
    """The `arabic` normaliser writes أ, إ and آ as ا."""
    unify_yeh: bool = True
    """The `arabic` normaliser writes ى as ي."""
    unify_teh_marbuta: bool = True
    """The `arabic` normaliser writes ة as ه."""
    remove_repeats: bool = True
    """The `arabic` normaliser writes three or more of one character as one, unless it is a digit."""
    min_stem_length: int = Field(2, ge=1, le=1000)
    """How many letters an affix must leave."""
    names: LocationField | None = None
    """A file of more names to keep whole, one per line."""
    mined_phrases: int = Field(0, ge=0, le=MAX_VOCAB_SIZE)
    """List this many of the commonest phrases, but at most a tenth of `phrases`. Each becomes one token."""
    max_phrase_words: int = Field(3, ge=2, le=8)
    """The most words in a mined phrase."""
    phrase_file: LocationField | None = None
    """A phrase_vocab.json to use instead of mining one."""
