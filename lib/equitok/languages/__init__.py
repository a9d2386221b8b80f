"""Normalisers, rewriters and segmenters for single languages. Any module here that defines `LANGUAGE` is registered."""

from importlib import import_module
from pkgutil import iter_modules

from equitok.languages.language import Language, Normalizing, Rewriting, Segmenting

_MODULES = [import_module(f"{__name__}.{module.name}") for module in iter_modules(__path__)]
_LANGUAGES: list[Language] = [module.LANGUAGE for module in _MODULES if hasattr(module, "LANGUAGE")]

NORMALIZERS: dict[str, Normalizing] = {name: way for each in _LANGUAGES for name, way in each.normalizers.items()}
REWRITERS: dict[str, Rewriting] = {name: way for each in _LANGUAGES for name, way in each.rewriters.items()}
SEGMENTERS: dict[str, Segmenting] = {name: way for each in _LANGUAGES for name, way in each.segmenters.items()}
