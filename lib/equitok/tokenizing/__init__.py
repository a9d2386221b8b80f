"""Encodes a corpus into shards of token ids: a Delta table, or Megatron's .bin and .idx files."""
