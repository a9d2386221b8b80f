"""What a reader looks at after the figures: some lines as tokens, and the common words that split worst."""

from collections import Counter
from textwrap import shorten
from typing import Any
from unicodedata import bidirectional

from equitok.evaluation.subjects import Subject
from equitok.evaluation.texts import Text

_SAMPLES, _SAMPLE_CHARS = 3, 200
_COMMON_WORDS, _BAD_WORDS, _LONGEST_WORD = 1500, 12, 40


def examples(subjects: list[Subject], text: Text) -> dict[str, Any]:
    """Every subject tokenizes the sample lines. The first is the one whose bad words are listed."""
    lines = _sample_lines(text)
    return {
        "direction": direction("".join(lines)),
        "samples": [{subject.name: shown_tokens(subject, line) for subject in subjects} for line in lines],
        "badly_split": _badly_split(subjects[0], text),
    }


def direction(text: str) -> str:
    kinds = Counter(map(bidirectional, text))
    return "rtl" if kinds["R"] + kinds["AL"] > kinds["L"] else "ltr"


def shown_tokens(subject: Subject, text: str) -> list[tuple[str, int]]:
    """The text in pieces, each with its number of tokens: more than one where tokens share a character."""
    data, start, count = text.encode(), 0, 0
    pieces: list[tuple[str, int]] = []
    for end in subject.token_ends(text):
        count += 1
        if end > start and (end == len(data) or data[end] & 0xC0 != 0x80):
            pieces.append((data[start:end].decode(), count))
            start, count = end, 0
    if start < len(data) or count:
        last, last_count = pieces.pop() if pieces else ("", 0)
        pieces.append((last + data[start:].decode(), last_count + count))
    return pieces


def _sample_lines(text: Text) -> list[str]:
    """Taken by position, so that parallel texts show the same sentences."""
    places = sorted({len(text.lines) * (2 * index + 1) // (2 * _SAMPLES) for index in range(_SAMPLES)})
    lines = (text.lines[place] for place in places if text.lines[place].strip())
    return [shorten(line[: 2 * _SAMPLE_CHARS], _SAMPLE_CHARS, placeholder="") or line[:_SAMPLE_CHARS] for line in lines]


def _badly_split(subject: Subject, text: Text) -> list[dict[str, Any]]:
    """The words whose tokens beyond the first add most to the cost of the text."""
    counts = {word: count for word, count in text.words(_COMMON_WORDS).items() if len(word) <= _LONGEST_WORD}
    encoded = subject.encode([" " + word for word in counts])
    extra = {word: count * (len(ids) - 1) for (word, count), ids in zip(counts.items(), encoded, strict=True)}
    worst = sorted((word for word in extra if extra[word] > 0), key=lambda word: (-extra[word], word))[:_BAD_WORDS]
    return [{"word": word, "count": counts[word], "tokens": shown_tokens(subject, " " + word)} for word in worst]
