"""Luganda: its syllables, built from their grammar, and a truth set of its common morphemes."""

from collections import Counter
from collections.abc import Container
from functools import cache
from itertools import count, product

from equitok.languages.language import Language, Options, Rewriting
from equitok.text.rewriter import RewriteTable
from equitok.text.strings import single, utf8
from equitok.text.trie import Trie

_CONSONANTS = "bcdfghjklmnpqrstvwxyzŋ"
_PRENASALISED = ("mb", "mp", "mf", "mv", "nc", "nd", "nf", "ng", "nj", "nk", "ns", "nt", "nv", "nz")
_STARTS = (*_CONSONANTS, *(2 * letter for letter in _CONSONANTS), *_PRENASALISED, "ny", "nny", "ng'", "ng’")
ONSETS = ("", *dict.fromkeys(start + glide for glide in ("", "w", "y") for start in _STARTS))
NUCLEI = (*"aeiou", "aa", "ee", "ii", "oo", "uu")

SPARE_SYLLABLES = 0.075
"""The part of the vocabulary that goes to syllables which the corpus lacks."""

# Model-written, and not checked by a speaker. Morphemes of one syllable are left out where they would match inside
# most words: a syllable is never split, and its edges alone say nothing.
_NOUN_CLASS_PREFIXES = "omu aba emi eri ama eki ebi aka obu olu oku otu ogu aga"
_VERB_AFFIXES = "okwe okuli anaa banaa tunaa tebaa tetu teba temu ibwa ebwa isibwa esebwa agana angana irira erera"
_PARTICLES = "nga naye kubanga singa oba era ate nti buli wabula olwo awo ddala nnyo bwe kye mbu newankubadde"
TRUTH_SET = frozenset(f"{_NOUN_CLASS_PREFIXES} {_VERB_AFFIXES} {_PARTICLES}".split())


@cache
def table() -> RewriteTable:
    """Returns the rules: a code for each syllable in small letters, with a capital, and in capitals.

    A single vowel needs no code. Any other mix of cases, as in `kA`, is the code of the small letters and then a
    symbol for the mix.
    """
    codes = map(chr, count(0xE000))
    syllables = [onset + nucleus for onset, nucleus in product(ONSETS, NUCLEI) if len(onset + nucleus) > 1]
    rules = {form: next(codes) for case in (str.lower, str.capitalize, str.upper) for form in map(case, syllables)}
    mixes = [next(codes) for _ in range(2 ** max(map(len, syllables)))]
    for syllable in syllables:
        for mix, letters in enumerate(product(*(dict.fromkeys((letter, letter.upper())) for letter in syllable))):
            rules.setdefault("".join(letters), rules[syllable] + mixes[mix])
    return RewriteTable(rules, dict.fromkeys(mixes, ""))


def syllable_codes(seen: Container[str], spare: int) -> list[str]:
    """Returns the symbols in `seen`, and the codes of the `spare` other syllables that are likeliest in new text."""
    codes = {syllable: code for syllable, code in table().rules.items() if len(code) == 1}
    onsets = {syllable: syllable.lower().rstrip("aeiou") for syllable in codes}
    nuclei = {syllable: syllable.lower().removeprefix(onsets[syllable]) for syllable in codes}
    known = [syllable for syllable, code in codes.items() if code in seen]
    onset_uses, nucleus_uses = Counter(map(onsets.get, known)), Counter(map(nuclei.get, known))

    def rank(syllable: str) -> tuple[bool, int]:
        # Short syllables come first, since names and acronyms use them all. Then come common onsets and nuclei.
        # `case` is a rough guess at how much likelier small letters and a capital are than all capitals.
        case = 60 if syllable.islower() else 1 if syllable.isupper() else 10
        return len(syllable) > 2, -case * (onset_uses[onsets[syllable]] + 1) * (nucleus_uses[nuclei[syllable]] + 1)

    unseen = sorted((syllable for syllable, code in codes.items() if code not in seen), key=rank)
    return [symbol for symbol in table().symbols if symbol in seen] + [codes[syllable] for syllable in unseen[:spare]]


@cache
def _trie() -> Trie:
    return Trie(list(table().rules))


def syllabify(text: str) -> list[str]:
    """Returns the syllables of a text, as training and encoding see them. Any other character stands alone."""
    data, end = utf8(text), 0
    pieces: list[str] = []
    for start, stop, _ in _trie().find(single(data)).tolist():
        pieces += [*data[end:start].decode(), data[start:stop].decode()]
        end = stop
    return [*pieces, *data[end:].decode()]


def _atoms(options: Options, seen: Container[str]) -> list[str]:
    return syllable_codes(seen, int(SPARE_SYLLABLES * (options["vocab_size"] or options["num_merges"] or 0)))


LANGUAGE = Language(rewriters={"syllables": Rewriting(table, atoms=_atoms, morphemes=TRUTH_SET)})
