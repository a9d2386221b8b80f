"""Writes the Unicode tables in native/text by asking `tokenizers` 0.23, whose Unicode versions are not Python's."""

import textwrap
import unicodedata
from collections.abc import Iterable
from pathlib import Path

import regex
from tokenizers import Regex
from tokenizers.normalizers import NFC, NFD, NFKC, NFKD, Normalizer, Replace

FOLDER = Path(__file__).resolve().parents[1] / "native" / "text"
NOTICE = "/* Written by scripts/generate_tables.py. Do not edit. */"
CLASSES = {"L": r"\p{L}", "M": r"\p{M}", "N": r"\p{N}", "S": r"\s"}
DETAILS = {"U": r"\p{Lu}\p{Lt}", "l": r"\p{Ll}", "P": r"\p{P}\p{S}"}
GRAPHEMES = {"e": ("Extend", "SpacingMark", "ZWJ"), "c": ("Control", "CR", "LF"), "p": ("Prepend",)}
ROW = 64
HANGUL_SYLLABLES = range(0xAC00, 0xD7A4)
PAGE = 128
PAGE_MAPS = ("L", "LM", "NS")  # in the order of eq_page_map in unicode.h
CHARACTERS = [chr(code) for code in range(0x110000) if not 0xD800 <= code < 0xE000]


def classes(patterns: dict[str, str]) -> str:
    """One character per code point: a key of `patterns`, or a dot."""
    table = ["."] * 0x110000
    for name, pattern in patterns.items():
        for character in Replace(Regex(f"[^{pattern}]+"), "").normalize_str("".join(CHARACTERS)):
            table[ord(character)] = name
    return "".join(table)


def graphemes() -> str:
    """One eq_grapheme per code point. Oniguruma does not offer this property."""
    table = ["."] * 0x110000
    for name, values in GRAPHEMES.items():
        for character in regex.findall("|".join(rf"\p{{GCB={value}}}" for value in values), "".join(CHARACTERS)):
            table[ord(character)] = name
    return "".join(table)


def each(form: Normalizer, before: str = "", after: str = "") -> list[str]:
    """What a normal form makes of each character after ASCII."""
    return list(form.normalize_str(before + f"{after}\n{before}".join(CHARACTERS[128:]) + after).split("\n"))


def marks() -> list[str]:
    """Returns the combining marks: between U+0345 and U+0334, only a mark lets NFD swap those two."""
    probes = zip(CHARACTERS[128:], each(NFD(), "\u0345", "\u0334"), strict=True)
    return [character for character, probe in probes if probe[0] != "\u0345"]


def stabilities() -> str:
    """One eq_stability per code point."""
    characters, table = CHARACTERS[128:], ["."] * 0x110000
    for character in marks():
        table[ord(character)] = "m"
    for character, parts, composed in zip(characters, each(NFD()), each(NFC()), strict=True):
        for part in parts[1:] if composed == character else "":
            table[ord(part)] = "j"
    for character, parts, folded in zip(characters, each(NFKD()), each(NFKC()), strict=True):
        if folded != character:
            table[ord(character)] = "c" if table[ord(character)] == table[ord(parts[0])] == "." else "j"
    for character, parts in zip(characters, each(NFD()), strict=True):
        for base in (character, parts[0]) if parts != character else ():
            table[ord(base)] = "b" if table[ord(base)] == "." else table[ord(base)]
    return "".join(table)


def two_stage(name: str, table: str) -> list[str]:
    """Returns C source for a table's distinct rows, and for an index into them that omits rows of dots."""
    rows = {"." * ROW: 0}
    index = [rows.setdefault(table[start : start + ROW], len(rows)) for start in range(0, len(table), ROW)]
    entries = [f"{row}," if place and index[place - 1] else f"[{place}]={row}," for place, row in enumerate(index)]
    listed = " ".join(entry for entry, row in zip(entries, index, strict=True) if row)
    return [
        f"const uint16_t eq_{name}_index[EQ_CODE_POINTS / EQ_CLASS_ROW] = {{",
        *textwrap.wrap(listed, 120, initial_indent="    ", subsequent_indent="    "),
        "};\n",
        f"const char eq_{name}_rows[][EQ_CLASS_ROW + 1] = {{",
        *(f'    "{row}",' for row in rows),
        "};\n",
    ]


def bitmap(page: str, wanted: str) -> str:
    bits = sum(1 << place for place, name in enumerate(page) if name in wanted)
    return "{" + ", ".join(f"0x{byte:02X}" for byte in bits.to_bytes(16, "little").rstrip(b"\0") or b"\0") + "}"


def page_maps(table: str) -> list[str]:
    """Returns C source for the distinct pages below U+10000, and for an index into them."""
    pages: dict[str, int] = {}
    index = [pages.setdefault(table[start : start + PAGE], len(pages)) for start in range(0, 0x10000, PAGE)]
    return [
        "const uint8_t eq_page_index[0x10000 / 128] = {",
        *textwrap.wrap(" ".join(f"{page}," for page in index), 120, initial_indent="    ", subsequent_indent="    "),
        "};\n",
        "const uint8_t eq_page_maps[][EQ_PAGE_MAPS][16] = {",
        *("    {" + ",\n     ".join(bitmap(page, wanted) for wanted in PAGE_MAPS) + "}," for page in pages),
        "};\n",
    ]


def source() -> str:
    table = classes(CLASSES)
    lines = [
        NOTICE,
        '#include "text/unicode.h"\n',
        *two_stage("class", table),
        *two_stage("stability", stabilities()),
        *two_stage("detail", classes(DETAILS)),
        *two_stage("grapheme", graphemes()),
        *page_maps(table),
    ]
    return "\n".join(lines)


def sorted_table(name: str, rows: Iterable[tuple[int, int]]) -> list[str]:
    """An eq_sorted_table of keys with their values. Those of one key stay in their order."""
    listed = " ".join(f"0x{key << 24 | value:X}," for key, value in sorted(rows, key=lambda row: row[0]))
    return [
        f"static const uint64_t {name.upper()}[] = {{",
        *textwrap.wrap(listed, 120, initial_indent="    ", subsequent_indent="    "),
        "};",
        f"const eq_sorted_table eq_{name} = {{{name.upper()}, sizeof {name.upper()} / sizeof(uint64_t)}};\n",
    ]


def normal_forms_source() -> str:
    """Python's Unicode gives the classes and pairs: for a character that both versions have, they never change."""
    canonical, compatible, compositions = [], [], []
    for character, parts, folded, composed in zip(
        CHARACTERS[128:], each(NFD()), each(NFKD()), each(NFC()), strict=True
    ):
        code = ord(character)
        if folded != parts:
            compatible += [(code, ord(part)) for part in folded]
        if parts != character and code not in HANGUL_SYLLABLES:
            canonical += [(code, ord(part)) for part in parts]
            if composed == character:
                first, second = (int(part, 16) for part in unicodedata.decomposition(character).split())
                compositions.append((first << 20 | second, code))
    return "\n".join(
        [
            NOTICE,
            '#include "text/normal_forms.h"\n',
            *sorted_table("canonical_parts", canonical),
            *sorted_table("compatible_parts", compatible),
            *sorted_table("combining_classes", ((ord(mark), unicodedata.combining(mark)) for mark in marks())),
            *sorted_table("compositions", compositions),
        ]
    )


if __name__ == "__main__":
    (FOLDER / "tables.c").write_text(source(), encoding="ascii")
    (FOLDER / "normal_form_tables.c").write_text(normal_forms_source(), encoding="ascii")
