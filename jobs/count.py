"""The count stage, after any earlier one that is not finished. Takes the flags of `equitok train`."""

import sys

from equitok.cli import main

main(["train", *sys.argv[1:], "--until", "count"])
