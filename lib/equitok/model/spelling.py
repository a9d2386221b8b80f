"""Tokens as tokenizer.json and SentencePiece spell them."""

from equitok.model.definition import Definition
from equitok.text.spacing import MARKER


def byte_name(byte: int) -> str:
    """Returns the spelling of a fallback byte, such as `<0x41>`."""
    return f"<0x{byte:02X}>"


def spellings(definition: Definition) -> list[str]:
    """Returns each id's spelling. An unused id has the empty string."""
    vocabulary = definition.vocabulary
    if definition.byte_level:
        spelled = vocabulary.spellings()
    else:
        space = MARKER if definition.scheme.spacing.marker else " "
        spelled = [token.decode().replace(" ", space) for token in vocabulary.tokens]
    for index, name in unmatched_names(definition).items():
        spelled[index] = spelled[index] or name
    return spelled


def unmatched_names(definition: Definition) -> dict[int, str]:
    """Returns, by id, the spellings of the added tokens, the fallback bytes and the ids in `Vocabulary.names`."""
    names = definition.vocabulary.names | {
        index: byte_name(byte) for byte, index in definition.vocabulary.fallback.items()
    }
    return names | {index: token for token, index in definition.added.items()}
