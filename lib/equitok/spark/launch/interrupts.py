"""Makes Ctrl-C cancel Spark's jobs, and come out as KeyboardInterrupt whatever PySpark makes of it."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

from py4j.protocol import Py4JError
from pyspark import SparkContext


@contextmanager
def interruptible() -> Iterator[Callable[[SparkContext], None]]:
    """Gives a function that takes a context, and makes Ctrl-C cancel its jobs and raise KeyboardInterrupt.

    Enter the block before Spark starts, since that sets a signal handler of its own. Leaving it restores the old ones.
    """
    in_main = threading.current_thread() is threading.main_thread()
    before = {
        number: signal.getsignal(number) or signal.SIG_DFL for number in (signal.SIGINT, signal.SIGTERM) if in_main
    }

    def take(context: SparkContext) -> None:
        for number, handler in before.items():
            signal.signal(number, partial(_interrupt, context) if handler is signal.default_int_handler else handler)

    try:
        yield take
    except Exception as error:
        if _follows_interrupt(error):
            raise KeyboardInterrupt from None
        raise
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _interrupt(context: SparkContext, *_: object) -> None:
    def cancel() -> None:
        with suppress(Py4JError, OSError):
            context.cancelAllJobs()

    # PySpark waits for a job even as it unwinds. This thread's connection to the JVM may be in the middle of a call.
    threading.Thread(target=cancel, daemon=True).start()
    raise KeyboardInterrupt


def _follows_interrupt(error: BaseException | None) -> bool:
    return error is not None and (isinstance(error, KeyboardInterrupt) or _follows_interrupt(error.__context__))
