"""A tokenizer as plain data, `Definition`, and the operations on it. Nothing here reads files or encodes text."""
