"""All settings as one flat, validated object, and the combinations that are refused."""

from equitok.settings.corpus import CorpusSettings
from equitok.settings.evaluation import EvaluationSettings
from equitok.settings.merges import MergeSettings
from equitok.settings.morphology import MorphologySettings
from equitok.settings.reading import ReadingSettings
from equitok.settings.specials import SpecialSettings
from equitok.settings.text import TextSettings


class Settings(
    EvaluationSettings,
    SpecialSettings,
    MergeSettings,
    MorphologySettings,
    TextSettings,
    CorpusSettings,
    ReadingSettings,
):
    """What a run is told, after its recipe and flags are put together."""
