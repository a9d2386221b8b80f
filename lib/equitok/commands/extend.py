"""`equitok.extend`: adds languages to a tokenizer, in a training run that goes on from its vocabulary."""

import os
from collections.abc import Mapping
from typing import Any

from equitok.commands.train import train
from equitok.core.errors import EquitokError
from equitok.formats.locating import locate
from equitok.runtime import Tokenizer
from equitok.storage.locations import Uri, as_location

RECIPE = "plain"


def extension_settings(base: str | os.PathLike[str], add: int, given: Mapping[str, Any]) -> dict[str, Any]:
    """Returns `given` with the settings that make a run an extension. Raises EquitokError if the two conflict."""
    if add < 1:
        raise EquitokError(f"--add takes the number of new tokens, at least 1, not {add}.")
    for name in sorted(given.keys() & {"base", "num_merges", "vocab_size"}):
        raise EquitokError(f"BASE and --add decide {name} when a tokenizer is extended. Leave it out.")
    if "recipe" in given:
        raise EquitokError("An extension goes on from its base, so it takes no recipe. Give settings one by one.")
    location = as_location(base)
    # A URI may have to wait for Spark's credentials, and a hub name stands for the folder that it is fetched to.
    place = location if isinstance(location, Uri) or location.exists() else locate(base).parent
    return {**given, "base": place, "num_merges": add}


def extend(
    base: str | os.PathLike[str],
    corpora: Mapping[str, Any],
    add: int,
    out: str | os.PathLike[str] | None = None,
    **options: Any,
) -> Tokenizer:
    """Learns `add` more tokens for `base` from `corpora`, and returns the longer tokenizer. Every old id stays.

    `base` is a BPE or Unigram tokenizer in any form that `Tokenizer.load` takes. The rest is as for `equitok.train`.
    Raises EquitokError, before any text is read, if the base cannot be extended or a setting cannot be applied to it.

        equitok.extend("HuggingFaceTB/SmolLM2-135M-Instruct", {"am": "am.txt"}, 8000, out="run")
    """
    return train(corpora, RECIPE, out, **extension_settings(base, add, options))
