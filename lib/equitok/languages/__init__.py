"""What the recipes know about Amharic, Arabic, Armenian and Luganda. None has a trainer or an encoder of its own."""

from equitok.languages import amharic, arabic, armenian, luganda

__all__ = ["amharic", "arabic", "armenian", "luganda"]
