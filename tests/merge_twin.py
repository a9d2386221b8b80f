"""Every merge policy, the slow and obvious way: all pairs are counted again before each merge."""

from collections import Counter
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import pairwise

import numpy as np
import pyarrow as pa

from equitok.merges import DriverEngine, InitialVocabulary, Parity, Picker, Policy
from equitok.merges.threads import threaded_engine
from equitok.model.vocabulary import Vocabulary
from equitok.text.batches import WORDS


def table(rows):
    return pa.Table.from_pylist([dict(zip(WORDS.names, row, strict=True)) for row in rows], WORDS)


def is_boundary(word, at):
    """Arbitrary, but a function of the word, so the same pair is inside a morpheme here and across two there."""
    return at > 0 and (sum(word[:at]) + len(word)) % 4 == 0


def cutter(_, words):
    encoded = [word.encode() for word in words.to_pylist()]
    return np.array([is_boundary(word, at) for word in encoded for at in range(len(word))], np.uint8)


@dataclass
class Case:
    rows: list
    policy: Policy
    languages: tuple = ("a", "b", "c")
    start: Vocabulary = field(default_factory=Vocabulary)
    weights: list | None = None
    dev: list | None = None
    allowance: list | None = None
    reserved: tuple = ()
    shares: list | None = None
    allows: object = None
    common_counts: list | None = None

    @property
    def initial(self):
        return InitialVocabulary(self.start, self.languages, self.weights, cutter, shares=self.shares)

    def picker(self, resume=None):
        parity = None if self.dev is None else Parity(table(self.dev), self.allowance, self.common_counts)
        return Picker(self.initial, self.policy, parity, self.reserved, resume, self.allows)

    def run(self, shards=0, resume=None):
        """The finished picker and the sequences, from the driver engine or from some shards."""
        if not shards:
            return self.finish(DriverEngine(self.initial, iter(table(self.rows).to_batches())), resume)
        with threaded_engine(self.initial, table(self.rows), shards, port=0, timeout=30) as engine:
            return self.finish(engine, resume)

    def finish(self, engine, resume=None):
        picker = self.picker(resume)
        while not picker.done:
            engine.advance(picker)
        rows = [row for part in range(2) for row in engine.sequences(part, 2).to_pylist()]
        return picker, sorted((row["lang"], row["symbols"], row["count"]) for row in rows)


def encode(word, vocabulary):
    ranks = {pair: rank for rank, pair in enumerate(vocabulary.merges)}
    symbols = [vocabulary.ids[bytes([byte])] for byte in word]
    while found := [(ranks[pair], at) for at, pair in enumerate(pairwise(symbols)) if pair in ranks]:
        at = min(found)[1]
        symbols[at : at + 2] = [vocabulary.ids[b"".join(vocabulary.tokens[s] for s in symbols[at : at + 2])]]
    return symbols


def _is_characters_or_start_of_one(token):
    text = token.decode(errors="replace")
    return "\ufffd" not in text or (len(text) == 1 and token[0] >= 0xC0)


def _is_characters_or_part_of_one(token):
    return _is_characters_or_start_of_one(token) or all(0x80 <= byte < 0xC0 for byte in token)


class Twin:
    def __init__(self, case):
        self.case, self.policy, self.vocabulary = case, case.policy, case.start.copy()
        self.text, self.dev = self._prepare(case.rows), self._prepare(case.dev or [])
        self.depths, self.choosers, self.guided = Counter(), [], True
        self.shares = case.shares or [0] * len(case.languages)

    def _prepare(self, rows):
        """Each word as a list of symbols, each with whether a boundary lies before it."""
        prepared = []
        for lang, word, count in rows:
            at, cells = 0, []
            for symbol in encode(word.encode(), self.vocabulary):
                cells.append((symbol, is_boundary(word.encode(), at)))
                at += len(self.vocabulary.tokens[symbol])
            prepared.append((self.case.languages.index(lang), cells, count))
        return prepared

    def new_tokens(self):
        uses = Counter()
        for _, cells, count in self.text:
            for symbol, _ in cells:
                uses[symbol] += count
        new = range(len(self.case.start.tokens), len(self.vocabulary.tokens))
        return sum(uses[symbol] >= self.policy.min_uses for symbol in new)

    def _is_allowed(self, left, right):
        token, policy = self.vocabulary.tokens[left] + self.vocabulary.tokens[right], self.policy
        return not (
            len(token) > policy.max_bytes
            or 1 + max(self.depths[left], self.depths[right]) > policy.max_depth
            or (policy.keep_ascii and token.isascii())
            or (policy.only_new and token in self.vocabulary.ids)
            or (policy.longest_match and not _is_characters_or_start_of_one(token))
            or (policy.longest_match and token.endswith(b" ") and token.strip(b" "))
            or (policy.whole_characters and not _is_characters_or_part_of_one(token))
            or token in self.case.reserved
            or (self.case.allows and not self.case.allows(token))
        )

    def _best(self, chooser, common_count=0):
        inside, across = Counter(), Counter()
        for lang, cells, count in self.text:
            summed = 0 if self.shares[lang] else self.case.weights[lang] if self.case.weights else 1
            weight = summed if chooser < 0 else int(lang == chooser)
            for (left, _), (right, cut) in pairwise(cells):
                (across if cut and self.guided else inside)[left, right] += weight * count
        penalty = 0 if self.policy.blocking else 1
        scores = {pair: count - across[pair] * penalty for pair, count in inside.items()}
        least = max(self.policy.min_frequency, common_count) * (self.policy.unit if chooser < 0 else 1)
        ranked = sorted((-score, pair) for pair, score in scores.items() if score >= least)
        return next((pair for _, pair in ranked if self._is_allowed(*pair)), None)

    def _claims(self):
        """The choosers in order: shares that are due, the other languages, and then shares that are met."""
        used = {lang: self.choosers.count(lang) / Fraction(share) for lang, share in enumerate(self.shares) if share}
        by_use = sorted(used, key=used.get)
        due = [lang for lang in by_use if used[lang] < len(self.choosers) + 1]
        others = [lang for lang in self._turns() if lang not in used]
        return due + others + ([] if self.guided else by_use[len(due) :])

    def _turns(self):
        if self.case.dev is None or len(self.choosers) < self.policy.summed:
            return [-1]
        recent = Counter(self.choosers[-self.policy.window :] if self.policy.window else [])

        def claim(lang):
            tokens = sum(len(cells) * count for own, cells, count in self.dev if own == lang)
            return recent[lang] > self.policy.window_limit, -Fraction(tokens, self.case.allowance[lang]), lang

        return sorted(range(len(self.case.languages)), key=claim)

    def _merge(self, pair, chooser):
        fresh = len(self.vocabulary.tokens)
        result = self.vocabulary.merge(*pair)
        if result == fresh:
            self.depths[result] = 1 + max(self.depths[pair[0]], self.depths[pair[1]])
        self.choosers.append(chooser)
        for rows, blocking in ((self.text, self.guided and self.policy.blocking), (self.dev, False)):
            for _, cells, _ in rows:
                at = 0
                while at + 1 < len(cells):
                    if (cells[at][0], cells[at + 1][0]) == pair and not (blocking and cells[at + 1][1]):
                        cells[at : at + 2] = [(result, cells[at][1])]
                    at += 1

    def learn(self):
        while (tokens := self.new_tokens()) < self.policy.tokens:
            self.guided &= tokens < self.policy.guided
            claims = [(lang, 0) for lang in self._claims()]
            if self.case.common_counts and not self.guided and len(self.choosers) >= self.policy.summed:
                claims[:0] = [(lang, count) for lang, _ in claims if (count := self.case.common_counts[lang])]
            choice = next(((pair, lang) for lang, count in claims if (pair := self._best(lang, count))), None)
            if choice:
                self._merge(*choice)
            elif self.guided:
                self.guided = False
            else:
                break
        return self

    def sequences(self):
        names = self.case.languages
        return sorted((names[lang], [symbol for symbol, _ in cells], count) for lang, cells, count in self.text)
