"""A rewriter of single letters, such as Amharic's, written as `Replace` steps in tokenizer.json.

Each of its rules turns one letter into a base letter and a symbol, and no base letter has a rule of its own. Rules
cannot overlap, so replacing one kind of letter after another gives the same text as one pass would.
"""

from __future__ import annotations

from collections import defaultdict

from equitok.formats.json_steps import Json, replace_step, sequence, steps_of
from equitok.text.rewriter import ESCAPE, RewriteTable

_NOT_ESCAPED = f"(?<!{ESCAPE})"
_ESCAPE_ITSELF = replace_step("String", ESCAPE, 2 * ESCAPE)


def _normalizer(table: RewriteTable) -> list[Json]:
    """Escapes the symbols in the text, puts each letter's symbol after it, and turns each letter into its base."""
    by_base, by_symbol = defaultdict[str, str](str), defaultdict[str, str](str)
    for letter, target in table.rules.items():
        by_base[target[0]] += letter
        by_symbol[target[1:]] += letter
    return [
        _ESCAPE_ITSELF,
        *(replace_step("String", symbol, ESCAPE + symbol) for symbol in table.symbols),
        *(replace_step("Regex", f"(?<=[{letters}])", symbol) for symbol, letters in by_symbol.items()),
        *(replace_step("Regex", f"[{letters}]", base) for base, letters in by_base.items()),
    ]


def _decoder(table: RewriteTable) -> list[Json]:
    """Restores the letters, shows any symbol that has no base letter, and removes the escapes."""
    return [
        *(replace_step("String", target, letter) for letter, target in table.rules.items()),
        *(replace_step("Regex", _NOT_ESCAPED + symbol, shown) for symbol, shown in table.orphans.items()),
        replace_step("Regex", f"{ESCAPE}(?=[{''.join(table.symbols)}])", ""),
        replace_step("String", 2 * ESCAPE, ESCAPE),
    ]


def with_rewriter(stages: Json, table: RewriteTable) -> Json:
    """Takes the stages for rewritten text, and returns those for raw text."""
    return stages | {
        "normalizer": sequence("normalizer", _normalizer(table) + steps_of(stages, "normalizer")),
        "decoder": sequence("decoder", steps_of(stages, "decoder") + _decoder(table)),
    }


def without_rewriter(tokenizer: Json) -> tuple[Json, RewriteTable | None]:
    """Undoes `with_rewriter`, and returns the table too. Any other tokenizer.json is returned as it is, with None."""
    normalizers, decoders = steps_of(tokenizer, "normalizer"), steps_of(tokenizer, "decoder")
    if normalizers[:1] != [_ESCAPE_ITSELF]:
        return tokenizer, None
    rules, orphans = {}, {}
    for step in decoders:
        match step:
            case {"pattern": {"String": target}, "content": letter} if len(target) == 2 and ESCAPE not in target:
                rules[letter] = target
            case {"pattern": {"Regex": pattern}, "content": shown} if pattern.startswith(_NOT_ESCAPED):
                orphans[pattern.removeprefix(_NOT_ESCAPED)] = shown
    table = RewriteTable(rules, orphans, fits_in_file=True)
    inner = tokenizer | {
        "normalizer": sequence("normalizer", normalizers[len(_normalizer(table)) :]),
        "decoder": sequence("decoder", decoders[: -len(_decoder(table))]),
    }
    return (inner, table) if with_rewriter(inner, table) == tokenizer else (tokenizer, None)
