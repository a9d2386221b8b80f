"""Loads a tokenizer into transformers, as `AutoTokenizer` does with `trust_remote_code=True`."""

from dataclasses import replace
from tempfile import TemporaryDirectory
from typing import Any

from equitok.core.errors import EquitokError
from equitok.formats import write_folder
from equitok.model.definition import Definition


def convert(definition: Definition, **options: Any) -> Any:
    """Returns a `PreTrainedTokenizerFast` that takes raw text. Raises EquitokError if transformers is not installed."""
    try:
        from equitok.formats.remote_code.tokenization_as_saved import PreTrainedTokenizerFast
        from equitok.formats.remote_code.tokenization_rewriting import RewritingTokenizerFast
    except ImportError:
        raise EquitokError("This needs the transformers package: pip install 'equitok[transformers]'.") from None

    kind = RewritingTokenizerFast if definition.needs_rewriter else PreTrainedTokenizerFast
    kind.register_for_auto_class()  # so that save_pretrained copies the class's file
    settings = {key: value for key, value in definition.inherited.config.items() if key != "tokenizer_class"}
    with TemporaryDirectory() as folder:
        write_folder(replace(definition, inherited=replace(definition.inherited, config=settings)), folder)
        return kind.from_pretrained(folder, **options)
