"""Encodes a corpus into shards of token ids: a Delta table, or Megatron's .bin and .idx files.

`corpus.py` has the steps in their order. The input is divided into *units*. A task encodes one unit, and writes a
*shard* for each language in it, straight into the output folder and under a name that no other attempt has. It
returns a *receipt*, which says where the unit's documents are. Small shards are then joined. Last, the driver commits
the shards that the receipts name, by writing the manifest and the blend files or the table's log.
"""
