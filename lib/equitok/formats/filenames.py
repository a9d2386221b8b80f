"""The names of the files in a tokenizer's folder."""

TOKENIZER = "tokenizer.json"
CONFIG = "tokenizer_config.json"
SPECIALS = "special_tokens_map.json"
ADDED_TOKENS = "added_tokens.json"
TEMPLATE = "chat_template.jinja"
TEMPLATES = "additional_chat_templates"
VOCAB = "vocab.json"
MERGES = "merges.txt"
MODEL = "tokenizer.model"
MODEL_CONFIG = "config.json"
GENERATION_CONFIG = "generation_config.json"
MORF_MAP = "morf_map.json"
TRIE = "tokenizer.trie"

CONFIGS = (CONFIG, MODEL_CONFIG)
"""The files that name a folder's class in transformers."""
SOURCES = (TOKENIZER, TRIE, "tekken.json", MODEL, "spiece.model", "sentencepiece.bpe.model", VOCAB)
"""The files that can hold a folder's tokenizer, in order of preference. vocab.json counts only beside merges.txt."""
