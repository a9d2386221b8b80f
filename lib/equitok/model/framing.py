"""The post-processor of tokenizer.json, which puts tokens such as BOS and EOS around each text."""

from typing import Any

Tokens = list[tuple[str, int]]
"""Each token's text and id."""


def tokens_around(processor: dict[str, Any] | None) -> tuple[Tokens, Tokens]:
    """Returns the tokens that a post-processor puts before a single text, and those that it puts after it."""
    match processor:
        case {"processors": steps}:
            frames = [tokens_around(step) for step in steps]
            return [t for before, _ in frames[::-1] for t in before], [t for _, after in frames for t in after]
        case {"single": items, "special_tokens": groups}:
            sides: list[Tokens] = [[]]
            for item in items:
                if "Sequence" in item:
                    sides.append([])
                else:
                    group = groups[item["SpecialToken"]["id"]]
                    sides[-1] += zip(group["tokens"], group["ids"], strict=True)
            return sides[0], sides[-1]
        case {"cls": [first, first_id], "sep": [last, last_id]}:
            return [(first, first_id)], [(last, last_id)]
    return [], []


def template_processor(before: Tokens, after: Tokens) -> dict[str, Any]:
    """Returns the post-processor that puts these tokens around a text, and around each text of a pair."""

    def template(sequence: str, kind: int) -> list[dict[str, Any]]:
        opening, closing = ([{"SpecialToken": {"id": t, "type_id": kind}} for t, _ in side] for side in (before, after))
        return [*opening, {"Sequence": {"id": sequence, "type_id": kind}}, *closing]

    return {
        "type": "TemplateProcessing",
        "single": template("A", 0),
        "pair": template("A", 0) + template("B", 1),
        "special_tokens": {token: {"id": token, "ids": [index], "tokens": [token]} for token, index in before + after},
    }
