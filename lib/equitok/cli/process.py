"""Tunes a process that the command line owns, before it loads Arrow and trains without Spark."""

import os
import sys


class _WithoutPandas:
    """An import hook under which pandas and Arrow's datasets appear not to be installed."""

    def find_spec(self, name: str, *_: object, **__: object) -> None:
        if name in ("pandas", "pyarrow.dataset"):
            raise ModuleNotFoundError(name)


def prepare_process() -> None:
    """Makes imports quicker, and has freed memory returned to the system."""
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # so that C can use what Arrow has freed
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # or it searches every installed package

    # Arrow looks once for pandas and once for its datasets. Loading them would take a sixth of a small run.
    sys.meta_path.insert(0, finder := _WithoutPandas())
    import pyarrow as pa
    import pyarrow.acero

    pa.array([])
    sys.meta_path.remove(finder)

    from equitok.core.memory import keep_little_unused

    keep_little_unused()
