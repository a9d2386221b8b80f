"""Encodes a corpus, for spark-submit. Takes the arguments of `equitok tokenize`."""

import sys

from equitok.cli import main

main(["tokenize", *sys.argv[1:]])
