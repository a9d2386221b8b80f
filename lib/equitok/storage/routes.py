"""Chooses the driver for a URI. Python's own comes first, because executors can use it too. Spark's is the fallback."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from equitok.core.errors import EquitokError
from equitok.storage import s3
from equitok.storage.drivers import Driver
from equitok.storage.hadoop import Hadoop, running_hadoop
from equitok.storage.hub import HubDriver

MakeDriver = Callable[[str, str], Driver]
"""Takes a URI's scheme and authority."""

_fallbacks: list[MakeDriver] = []
_verdicts: dict[Driver, bool] = {}
"""Whether each of Python's drivers that has a fallback answered its first request."""


@contextmanager
def falling_back_on(make: MakeDriver) -> Iterator[None]:
    """Inside the block, `make` serves the URIs that Python cannot reach, if no JVM runs in this process."""
    _fallbacks.append(make)
    try:
        yield
    finally:
        _fallbacks.remove(make)


def choose_driver(scheme: str, authority: str, path: str) -> Driver:
    """Returns the driver for a URI in this process."""
    if scheme == "hf":
        return HubDriver.of(authority)
    from equitok.storage.arrowfs import ArrowDriver  # loads pyarrow

    if (hadoop := running_hadoop(scheme, authority)) is None:
        server = (("endpoint_override", s3.aws_endpoint()), ("region", s3.aws_region()))
        own = ArrowDriver(scheme, authority, server)  # a Spark Connect server is not sent the client's keys
        fallback = _fallbacks[-1](scheme, authority) if _fallbacks else None
    elif hadoop.driver and _is_hadoops_alone(hadoop, scheme):
        return hadoop.driver
    elif scheme not in s3.S3_SCHEMES:
        own, fallback = ArrowDriver(scheme, hadoop.authority), hadoop.driver
    else:
        options = tuple(s3.arrow_options(hadoop.settings, authority).items())
        own, fallback = ArrowDriver(scheme, authority, options), hadoop.driver
    return own if fallback is None or _answers(own, path) else fallback


def _is_hadoops_alone(hadoop: Hadoop, scheme: str) -> bool:
    """Whether pyarrow is known in advance to fail, or to act otherwise than Hadoop would."""
    if scheme in s3.S3_SCHEMES:
        return s3.needs_hadoop(hadoop.settings, hadoop.authority)
    if scheme in ("hdfs", "viewfs"):
        return not hadoop.authority or "CLASSPATH" not in os.environ  # libhdfs starts a JVM of its own from that
    return any(hadoop.settings.values())


def _answers(driver: Driver, path: str) -> bool:
    if driver not in _verdicts:
        try:
            driver.stat(path)
            _verdicts[driver] = True
        except (OSError, EquitokError):
            _verdicts[driver] = False
    return _verdicts[driver]
