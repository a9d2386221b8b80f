"""An audit as people read it."""

from collections.abc import Mapping
from typing import Any

from equitok.evaluation.audit.findings import KINDS


def setting(audit: Mapping[str, Any]) -> str:
    """Returns the assignment of `forbidden_tokens`, as a recipe file and `--set` both take it."""
    return "forbidden_tokens=[" + ", ".join(f"'{pattern}'" for pattern in audit["forbidden_tokens"]) + "]"


def as_text(audit: Mapping[str, Any]) -> str:
    """Returns the worst tokens of each kind, and the setting that would remove them."""
    sizes = audit["vocab_size"], audit["documents"], audit["tokens"]
    blocks = ["{}: {:,} ids, on {:,} documents of {:,} tokens".format(audit["name"], *sizes)]
    for lang, left in audit["not_read"].items():
        blocks[0] += f"\nread_limit left {left['bytes_not_read']:,} bytes of {lang} unread"
    for kind, meaning in KINDS.items():
        lines = [f"{kind}: {len(audit['findings'][kind]):,} that {meaning}"]
        for entry in audit["worst"][kind]:
            uses = f"{entry['uses']:,} uses, " if entry["uses"] else ""
            lines.append(f"  {entry['id']:>7}  {entry['token']!r}: {uses}{entry['reason']}")
            if entry["example"]:
                lines.append(f"{'':11}as in {entry['example']!r}")
        blocks.append("\n".join(lines))
    if audit["forbidden_tokens"]:
        advice = "To train without the tokens shown, put this line in a recipe, or give it to --set:"
        blocks.append(f"{advice}\n{setting(audit)}")
    return "\n\n".join(blocks)
