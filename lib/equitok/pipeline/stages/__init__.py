"""The stages of training, one module or package each."""
