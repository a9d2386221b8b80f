"""Fills a folder with inputs for fuzz_text: a byte that picks a rule and a finder, then text."""

import sys
from pathlib import Path

TEXT = "It'll be  1234 o'clock.\r\n\n  والكِتَابُ، ﷺ Ինչո՞ւ և ሰላም። \ue000\uf8ff e\u0301 😀 www.a.b a@b.co!!!\u3000"

if __name__ == "__main__":
    for choice in range(64):
        Path(sys.argv[1], str(choice)).write_bytes(bytes([choice]) + (TEXT[choice:] + TEXT).encode())
