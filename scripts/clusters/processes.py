"""Starts programs and servers with a log each, and ends them with all their children."""

import os
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

HOST = "127.0.0.1"
TIMEOUT_SECONDS = 900


class CheckError(Exception):
    """A case has failed."""


def variables(**more: object) -> dict[str, str]:
    """Returns the environment for a child: this one without what would lead it to our packages or to a cloud."""
    left_out = ("AWS_", "HADOOP_", "PYSPARK_", "PYTHONPATH", "SPARK_", "VIRTUAL_ENV", "YARN_")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(left_out)}
    # These JVMs live for seconds, in which the optimising compiler only takes cores from the work.
    kept |= {"JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1", "SPARK_LOCAL_IP": HOST, "SPARK_LOCAL_HOSTNAME": HOST}
    return kept | {"AWS_EC2_METADATA_DISABLED": "true"} | {name: str(value) for name, value in more.items()}


def conf_flags(settings: Mapping[str, object]) -> list[str]:
    return [f"--conf={key}={value}" for key, value in settings.items()]


def free_port() -> int:
    with socket.create_server((HOST, 0)) as server:
        return int(server.getsockname()[1])


def answers(port: int, host: str = HOST) -> bool:
    with suppress(OSError), socket.create_connection((host, port)):
        return True
    return False


def end(process: psutil.Process) -> None:
    with suppress(psutil.NoSuchProcess):
        for member in [process, *process.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                member.kill()


def tail(log: Path) -> str:
    lines = [line for line in log.read_text(errors="replace").splitlines() if not line.startswith("\tat ")]
    return "\n".join(f"    {line[:300]}" for line in lines[-25:])


@contextmanager
def started(command: Sequence[object], log: Path, environment: Mapping[str, str]) -> Iterator[psutil.Popen]:
    """Runs the command in the log's folder, and ends what is left of it after the block."""
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("w") as output:
        streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        process = psutil.Popen([*map(str, command)], cwd=log.parent, env=environment, **streams)
    try:
        yield process
    finally:
        end(process)
        process.wait()


def run(
    command: Sequence[object], log: Path, environment: Mapping[str, str], meanwhile: Callable[[], None] = lambda: None
) -> str:
    """Returns the command's output. Calls `meanwhile` over and over until it ends. Raises CheckError if it fails."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    with started(command, log, environment) as process:
        while (status := process.poll()) is None and time.monotonic() < deadline:
            meanwhile()
            time.sleep(0.05)
    if status != 0:
        raise CheckError(f"{log.stem} {'timed out' if status is None else f'ended with {status}'}:\n{tail(log)}")
    return log.read_text(errors="replace")


@contextmanager
def server(
    command: Sequence[object], log: Path, environment: Mapping[str, str], is_ready: Callable[[], bool]
) -> Iterator[psutil.Popen]:
    """Gives the server once it is ready. Raises CheckError if it does not start, or listens beyond loopback."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    with started(command, log, environment) as process:
        while not is_ready():
            if process.poll() is not None or time.monotonic() > deadline:
                raise CheckError(f"{log.stem} did not start:\n{tail(log)}")
            time.sleep(0.2)
        listening = [found.laddr for found in process.net_connections() if found.status == psutil.CONN_LISTEN]
        if exposed := [address for address in listening if address[0].removeprefix("::ffff:") not in (HOST, "::1")]:
            raise CheckError(f"{log.stem} listens beyond loopback: {exposed}")
        yield process
