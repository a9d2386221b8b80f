"""`python -m equitok`."""

from equitok.cli import main

main()
