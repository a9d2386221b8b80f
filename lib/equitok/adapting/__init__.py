"""Gives a model another tokenizer. Whatever depends on the vocabulary follows it, and everything else is copied.

`checkpoint` opens the model, and `embeddings` finds the tensors that have a row for each token. `tokenizer` fits the
new tokenizer to the model, `tokens` matches its tokens with the old ones, and `rows` computes the new tokens' rows.
`configs` corrects the ids in the config files, `other_files` chooses what else to copy, and `output` writes the folder.
Only `scoring` needs torch.
"""
