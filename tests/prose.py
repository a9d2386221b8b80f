"""Seeded text in five languages, made of model-written stems and affixes. It has word structure but no meaning."""

import random

_PARTS = {
    "ar": (
        "- - ال و وال ب بال لل",
        "كتاب مدرس طالب بيت قلم علم عمل سوق بحر جبل نهر شجر طريق باب لعب سفر",
        "- - ها هم ون ات ي نا",
    ),
    "en": (
        "- - - un re over pre",
        "work play load read teach help build paint walk count mark light water fold turn lock",
        "- - s ed ing er ers able",
    ),
    "am": ("- - የ በ ለ ከ", "ቤት ልጅ ሰው ከተማ መንገድ ተማሪ መጽሐፍ ውሃ ሀገር ቋንቋ ሥራ ገበያ ወንዝ ተራራ", "- - ን ም ች ው ችን"),
    "hy": (
        "- - - ան վեր",
        "տուն գիրք քաղաք լեզու դպրոց ծառ գետ սար ճամփա աշխատ մարդ երկիր ջուր արև",
        "- - ը ի ներ ների ում ով ից",
    ),
    "lg": (
        "omu aba eki ebi oku ama olu",
        "ntu somi limi kozi tabo zannya genda yimba lwadde wala fumba gwanga nywa kyalo",
        "- - - ko mu yo nga",
    ),
}
LANGUAGES = tuple(_PARTS)


def lines(lang, count, seed=0):
    chance = random.Random(f"{lang} {seed}")
    prefixes, stems, suffixes = ([part.strip("-") for part in parts.split()] for parts in _PARTS[lang])
    weights = [1 / rank for rank in range(1, len(stems) + 1)]

    def word():
        if chance.random() < 0.02:
            return str(chance.randrange(3000))
        stem = "".join(chance.choices(stems, weights, k=1 + (chance.random() < 0.1)))
        return chance.choice(prefixes) + stem + chance.choice(suffixes)

    return [" ".join(word() for _ in range(chance.randint(3, 14))).capitalize() + "." for _ in range(count)]


def write(folder, langs=("ar", "en"), count=600):
    """Writes a file per language, and returns their paths."""
    folder.mkdir(parents=True, exist_ok=True)
    for lang in langs:
        (folder / f"{lang}.txt").write_text("\n".join(lines(lang, count)) + "\n", encoding="utf-8")
    return {lang: folder / f"{lang}.txt" for lang in langs}
