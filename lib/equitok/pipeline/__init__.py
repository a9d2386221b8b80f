"""The stages of training, in order, and the runner that skips the finished ones."""
