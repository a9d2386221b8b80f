"""Recognises source code. A source file is read as one document, so that it keeps its line ends and blank lines."""

import re
from collections.abc import Sequence

from equitok.reading.names import plain_name
from equitok.reading.records import Request

# Model-written lists of file extensions and names.
_SOURCE = re.compile(
    r".*\.(py[iwx]?|[ch](pp|xx|\+\+)?|hh|cuh|java|kts?|scala|groovy|gradle|go|swift|m|dart|zig|[cm]?js|[jt]sx"
    r"|vue|svelte|rb|php|pm|r|hs|clj|exs?|erl|lisp|scm|f90|vb|bash|zsh|ps1|sql|proto|tf|cmake|html?|s?css|tex|ya?ml"
    r"|toml|ini|ipynb|[cm]ts|less|sass|rkt|tcl|awk|elm|fsx?|vhdl?|[gh]lsl|nix|bzl|cob|ad[bs]|xslt?|px[di]|f(77|95|03|08)"
    r"|clj[sc]|ino|mli|hcl|graphql|psm1|cmd|fish|coffee|purs|hrl|svh|thrift|wgsl|jsonnet|bazel|astro|erb|rake|gemspec)"
    r"|((gnu)?make|docker|container|gem|rake|jenkins|vagrant|just)file(\.(dev|prod|test|in|am))?|cmakelists\.txt"
)
# Parallel corpora use language codes as extensions, so train.cs is more often Czech than C#.
_SOURCE_OR_LANGUAGE = re.compile(r".*\.(cs|rs|mm|pl|cc|ml|sh|ts|el|mk|cu|lua|asm|jl|sol|nim|pas|bat|sv|gd|[dfsv])")
_LINE_OF_CODE = re.compile(
    r"^(\t|  |#|//|--|(import|local|export|echo|cd|mkdir|cp|mv|rm|set|git|sudo|pip|make|python3?) )"
    r"|[;{}]\s*$|\w=\S| = |\w\(.*\)\s*$|\$[A-Za-z{(]|\w --?[a-z]|&&"
)
_OTHER_SCRIPT = re.compile(r"(?=.*[^\W\d_])[^A-Za-z]*")
"""A line with letters and no ASCII ones. A Greek question is no code, though it ends with a semicolon."""


def has_source_name(file: str) -> bool:
    """Whether a file's name alone shows that it is source code."""
    return bool(_SOURCE.fullmatch(plain_name(file))) or file.endswith(("/BUILD", "/WORKSPACE"))


def may_be_source_code(file: str, request: Request) -> bool:
    """Whether the file's name, or its language, suggests source code. `is_source_code` also looks at the content."""
    name = plain_name(file) if request.settings.format != "text" else ""
    return request.settings.is_code(request.lang) or bool(
        _SOURCE.fullmatch(name) or _SOURCE_OR_LANGUAGE.fullmatch(name)
    )


def is_source_code(file: str, lines: Sequence[str], request: Request) -> bool:
    """Whether a plain text file that starts with these lines is source code."""
    if request.settings.is_code(request.lang) or request.settings.format == "text":
        return request.settings.is_code(request.lang)
    if has_source_name(file) or "".join(lines[:1]).startswith("#!/"):
        return True
    lines_of_code = (_LINE_OF_CODE.search(line[:200]) and not _OTHER_SCRIPT.fullmatch(line) for line in lines)
    return bool(_SOURCE_OR_LANGUAGE.fullmatch(plain_name(file))) and 3 * sum(map(bool, lines_of_code)) >= len(lines)
