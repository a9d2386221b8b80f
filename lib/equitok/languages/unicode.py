"""Unicode's composed normal form, NFC, which suits any language."""

from collections import Counter

from equitok.languages.language import Language, Normalizing
from equitok.text.normalizer import Normalizer
from equitok.text.normalizer.steps import STEPS, CorePass
from equitok.text.strings import single, utf8

NFC = Normalizer(("nfc",))

_COMPARED_SPELLINGS = 100
_LEAST_DIFFERENCE = 0.002
"""Two texts differ in normal form when this many of the dev text's spellings per character would have to change."""


def normal_form_difference(dev: str, training: str) -> str | None:
    """Tells whether two texts spell the same letters in different ways, which NFC would make alike.

    Returns a sentence with the commonest example, or None if they hardly differ. A few hundred thousand characters of
    each text are enough.
    """
    texts = {"dev": dev, "training": training}
    normal = {name: NFC.normalize_text(text) for name, text in texts.items()}
    unusual = {name: _spellings_not_in_nfc(text) for name, text in texts.items()}
    gaps: dict[str, float] = {}
    for spelling, _ in (unusual["dev"] + unusual["training"]).most_common(_COMPARED_SPELLINGS):
        uses = {name: normal[name].count(NFC.normalize_text(spelling)) for name in texts}
        if all(uses.values()):
            gaps[spelling] = unusual["dev"][spelling] - unusual["training"][spelling] * uses["dev"] / uses["training"]
    if sum(map(abs, gaps.values())) <= _LEAST_DIFFERENCE * len(dev):
        return None
    example = max(gaps, key=lambda spelling: abs(gaps[spelling]))
    one, other = ("dev", "training") if gaps[example] > 0 else ("training", "dev")
    codes, nfc_codes = (" ".join(f"U+{ord(c):04X}" for c in form) for form in (example, NFC.normalize_text(example)))
    return f"The {one} text often has {codes} where the {other} text has {nfc_codes}."


def _spellings_not_in_nfc(text: str) -> Counter[str]:
    data = utf8(text)
    _, changes = CorePass([STEPS["nfc"]]).trace(single(data))
    spans = Counter(data[start:end].decode() for start, end, _ in changes.tolist())
    return Counter({span: count for span, count in spans.items() if NFC.normalize_text(span) != span})


LANGUAGE = Language({"nfc": Normalizing(lambda _: NFC)})
