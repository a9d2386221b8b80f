"""Grows and prunes a vocabulary for the encoder that takes the path with the fewest tokens.

`start` makes a first vocabulary by BPE, and `fixed` lists the tokens that must stay. `search` then repeats a pass:
`passes` encodes the `texts` and sums each token's loss, which is how many more tokens the text would take without it.
`values` turns losses into expected savings, `parity` weighs the languages, and `selection` keeps the best tokens.
Frequent pairs of tokens become new ones. `boundaries` favours tokens that end where morphemes do.
"""

from equitok.trainers.unigram.trainer import UnigramTrainer

__all__ = ["UnigramTrainer"]
