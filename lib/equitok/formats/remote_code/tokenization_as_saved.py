"""The stock tokenizer class, under a name that `auto_map` in tokenizer_config.json can refer to.

Beside a config.json for Qwen2 and a few other models, AutoTokenizer replaces the steps in tokenizer.json with that
model's usual ones, unless the folder has an `auto_map`. Loading the folder does not need `trust_remote_code`.
"""

import transformers


class PreTrainedTokenizerFast(transformers.PreTrainedTokenizerFast):  # type: ignore[misc]
    """Keeps the stock name, which `save_pretrained` writes down, so that saved copies need no custom code either."""
