"""The errors for input that has too many rejected records, or no text at all."""

from collections.abc import Callable, Iterable, Mapping

from equitok.core.errors import EquitokError
from equitok.reading.records import BLANK, NO_LANGUAGE


def check_rejects(totals: Mapping[str, Mapping[str, int]], limit: float, example: Callable[[], str]) -> None:
    """Raises EquitokError if a language has more `rejected` per `read` than `limit`. `example` names a reject."""
    everything = sum(total["read"] for total in totals.values())
    for lang, total in sorted(totals.items()):
        read = everything if lang == NO_LANGUAGE else total["read"]
        if total["rejected"] > limit * read:
            raise EquitokError(
                f"{total['rejected']:,} of {read:,} records in {lang or 'the table'} were rejected, as at {example()}\n"
                f"Correct them, or raise --set max_rejected (now {limit:g})."
            )


def no_text(name: str, notes: Iterable[str], otherwise: str) -> EquitokError:
    """Returns the error for input with no text. Its cause is the note on a blank text field, or else `otherwise`."""
    blank = [line.partition(": ")[2] for note in notes for line in note.split("\n") if BLANK in line]
    return EquitokError(f"No text in {name}: {min(blank, default=otherwise)}")
