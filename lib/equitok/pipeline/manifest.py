"""manifest.json: what a run was given, what became of every record, and what each stage found."""

import platform
import sys
from collections.abc import Mapping
from typing import Any

from equitok.core.columns import aligned
from equitok.core.version import __version__
from equitok.exports import runtimes
from equitok.pipeline.stage import Facts
from equitok.pipeline.stages.assemble import new_tokens
from equitok.settings import Settings
from equitok.storage.folder import FORMAT_VERSION
from equitok.text.splitter import kernels

_COLUMNS = ("read", "kept", "sampled_out", "empty", "rejected")


def _records(facts: Mapping[str, Facts]) -> dict[str, dict[str, int]]:
    """Returns what became of each language's records. Duplicates and held-out text count as sampled out."""
    sampled = facts.get("sample", {}).get("languages", {})
    records = {}
    for lang, read in (facts["read"]["languages"] | facts["read"]["without_text"]).items():
        usable = read["read"] - read["empty"] - read["rejected"]
        kept = sampled[lang]["kept"] if lang in sampled else usable - read["duplicates"]
        counts = (read["read"], kept, usable - kept, read["empty"], read["rejected"])
        records[lang] = dict(zip(_COLUMNS, counts, strict=True))
    return records


def manifest(
    settings: Settings, backend: str, inputs: list[Any], facts: Mapping[str, Facts], files: list[str]
) -> dict[str, Any]:
    """Returns the content of a run's manifest.json."""
    loaded = {name: sys.modules[name].__version__ for name in ("pyarrow", "pyspark") if name in sys.modules}
    return {
        "format_version": FORMAT_VERSION,
        "kind": "run",
        "versions": {"equitok": __version__, "python": platform.python_version(), **loaded},
        "backend": backend,
        "kernels": kernels.active(),
        "settings": settings.model_dump(mode="json"),
        "inputs": inputs,
        "records": _records(facts),
        "stages": facts,
        "files": files,
    }


def summary(content: Mapping[str, Any], out: str) -> str:
    """Returns the text that closes a run: the accounts, the main findings, and where in `out` the results are."""
    stages = content["stages"]
    rows = [["language", *(column.replace("_", " ") for column in _COLUMNS)]]
    rows += [[lang, *(f"{counts[column]:,}" for column in _COLUMNS)] for lang, counts in content["records"].items()]
    lines = [aligned(rows)]
    for lang, left in stages["read"].get("unread", {}).items():
        read, unread = left["bytes_read"], left["bytes_not_read"]
        lines.append(f"{lang}: read_limit left {unread:,} of {read + unread:,} stored bytes unread.")
    evaluated = stages.get("evaluate", {})
    for lang, (before, after) in evaluated.get("tokens_before_and_after", {}).items():
        lines.append(f"{lang}: {before:,} tokens before, {after:,} after ({after / max(before, 1) - 1:+.1%})")
    if "sizes_table" in evaluated:
        lines.append(evaluated["sizes_table"])
    if "assemble" in stages:
        lines.append(runtimes.summary(stages["assemble"]["runtimes"]))
        lines.append(f"Tokenizer:  {out}/tokenizer ({stages['assemble']['vocab_size']:,} tokens)")
    if new_tokens.FILE in content["files"]:
        lines.append(f"New tokens: {out}/{new_tokens.FILE}")
    if evaluated:
        lines.append(f"Report:     {out}/report/report.html")
    return "\n".join(lines)
