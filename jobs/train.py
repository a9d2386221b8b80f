"""The whole pipeline, for spark-submit. Takes the flags of `equitok train`."""

import sys

from equitok.cli import main

main(["train", *sys.argv[1:]])
