"""Checks a cluster as spark-submit sees it. Takes the flags of `equitok doctor`."""

import sys

from equitok.cli import main

main(["doctor", *sys.argv[1:]])
