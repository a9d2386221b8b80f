"""Modules that are copied into a tokenizer's folder, for transformers to import. None of them imports Equitok."""
