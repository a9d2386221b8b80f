"""The case `hosts`: a driver, two workers and an unreliable S3 server, which share only a network.

`check` makes the network, and then runs this module as a program on the store's host.
"""

import json
import shlex
import signal
import sys
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from itertools import count
from pathlib import Path

from clusters.checks import compare, in_process
from clusters.installs import ROOT, Install
from clusters.network import HOSTS, Network, separate_hosts
from clusters.processes import CheckError, answers, conf_flags, run, server, started, tail, variables
from clusters.proxy import Fault, Request, proxy
from clusters.standalone import BARE_PYTHON, SMALL
from clusters.stores import S3Store, s3_store

_LANGUAGES = ("ar", "en")
_MASTER_PORT, _WORKER_PORT = 7077, 7078
_REQUESTS_PER_FAULT = 11
_STRAGGLER_SECONDS = 20
_SHARDS = ["--format=megatron", "--validation=0.1"]
_TRAININGS = {
    "default": ["--vocab-size=900"],
    "sarf": ["--recipe=sarf", "--vocab-size=700", "--set=codes=40"],
    "compact": ["--recipe=compact", "--vocab-size=900"],
    "sharded": ["--recipe=plain", "--vocab-size=900"],
}
_IMPATIENT = {"spark.network.timeout": "40s", "spark.network.timeoutInterval": "5s"}
_SPECULATION = {
    "spark.speculation": "true",
    "spark.speculation.quantile": 0.1,
    "spark.speculation.multiplier": 1,
    "spark.speculation.efficiency.enabled": "false",
}


def check(install: Install, work: Path) -> Iterator[str]:
    """Yields a line for each check that passed. Raises CheckError if one failed."""
    with separate_hosts() as network:
        command = [*network.on("store"), sys.executable, "-m", "clusters.hosts", network.prefix, install.spark]
        paths = ":".join(str(ROOT / folder) for folder in ("lib", "scripts", "tests"))
        with started(
            [*command, install.archive, work], log := work / "hosts.log", variables(PYTHONPATH=paths)
        ) as process:
            status = process.wait()
    yield from (line.removeprefix("ok ") for line in log.read_text().splitlines() if line.startswith("ok "))
    if status:
        raise CheckError(f"The checks across hosts failed:\n{tail(log)}")


@dataclass
class _Trouble:
    """Makes requests fail in turn. The first worker to read below slow/ is held up, and below cut/ loses its link."""

    network: Network
    faults: Counter[Fault] = field(default_factory=Counter)
    victims: dict[str, str] = field(default_factory=dict)
    """The host that was hit, by folder."""
    _numbers: Iterator[int] = field(default_factory=lambda: count(1))
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def __call__(self, request: Request) -> Fault | None:
        host = next(host for host in HOSTS if self.network.address(host) == request.client[0])
        folder = next((folder for folder in ("slow", "cut") if f"/{folder}/" in request.path), None)
        with self._lock:
            is_hit = host != "driver" and request.method == "GET" and folder not in (None, *self.victims)
            self.victims |= {str(folder): host} if is_hit else {}
            turn, rest = divmod(next(self._numbers), _REQUESTS_PER_FAULT)
            fault = None if rest or is_hit else list(Fault)[turn % len(Fault)]
            self.faults.update([fault] if fault else [])
        if is_hit and folder == "cut":
            self.network.cut(host)
        elif is_hit:
            threading.Event().wait(_STRAGGLER_SECONDS)
        return fault


@dataclass(frozen=True)
class _Hosts:
    """Starts programs on the hosts. Each host has its own name, and sees only its own folder in `work`."""

    network: Network
    install: Install
    work: Path

    @property
    def master(self) -> str:
        return f"spark://{self.network.address('driver')}:{_MASTER_PORT}"

    def command(self, host: str, program: str, *arguments: object) -> list[object]:
        """Returns the command that runs one of Spark's programs on a host. Only the driver sees this checkout."""
        home = self.work / host / "spark"
        hidden = [self.work / other for other in (*HOSTS, "s3", "in-process") if other != host]
        hidden += [ROOT] * (host != "driver")
        steps: list[list[object]] = [["hostname", host], ["mount", "--bind", self.work / "hosts", "/etc/hosts"]]
        steps += [["mount", "--bind", self.install.spark_home, home]]
        steps += [["mount", "-t", "tmpfs", "hidden", folder] for folder in hidden]
        script = " && ".join([*(shlex.join(map(str, step)) for step in steps), 'exec "$@"'])
        alone = ["unshare", "--mount", "--uts", "sh", "-c", script, "sh"]
        return [*self.network.on(host), *alone, home / "bin" / program, *arguments]

    def variables(self, host: str, **more: object) -> dict[str, str]:
        own, address = self.work / host, self.network.address(host)
        folders = {"SPARK_HOME": own / "spark", "SPARK_LOCAL_DIRS": own, "TMPDIR": own, "XDG_CACHE_HOME": own / "cache"}
        places = {"SPARK_LOCAL_IP": address, "SPARK_LOCAL_HOSTNAME": address}
        python = {"PATH": self.install.variables()["PATH"]} if host == "driver" else {"EQUITOK_PYTHON": BARE_PYTHON}
        return variables(SPARK_SCALA_VERSION=self.install.scala, **folders, **places, **python, **more)

    def start(self, stack: ExitStack) -> None:
        """Starts the master, on the driver's host, and the workers. No worker is given the store's address or keys."""
        for folder in ("in-process", *(f"{host}/spark" for host in HOSTS)):
            (self.work / folder).mkdir(parents=True, exist_ok=True)
        names = [f"{self.network.address(host)} {host}\n" for host in HOSTS]
        (self.work / "hosts").write_text("".join(["127.0.0.1 localhost\n", *names]))
        for host in ("driver", "first", "second"):
            kind, port = ("master.Master", _MASTER_PORT) if host == "driver" else ("worker.Worker", _WORKER_PORT)
            flags: list[object] = [f"org.apache.spark.deploy.{kind}", "--port", port]
            if host != "driver":
                flags += ["--cores", 1, "--memory", "1g", "--work-dir", self.work / host / "work", self.master]
            is_up = partial(answers, port, self.network.address(host))
            command, log = self.command(host, "spark-class", *flags), self.work / host / "spark.log"
            stack.enter_context(server(command, log, self.variables(host), is_up))


def _run_checks(hosts: _Hosts, archive: Path, store: S3Store, trouble: _Trouble, aws: dict[str, str]) -> Iterator[str]:
    here = hosts.work / "in-process"
    files = import_module("prose").write(here / "text", _LANGUAGES)
    for folder in ("text", "slow", "cut"):
        store.put(folder, here / "text")
    local = [f"--lang={lang}={path}" for lang, path in files.items()]
    for name, flags in _TRAININGS.items():
        in_process(here, "train", *local, *flags, f"--out={name}")
    in_process(here, "tokenize", "default", *local, *_SHARDS, "--out=shards")

    def stored(folder: str, out: str) -> list[str]:
        inputs = [f"--lang={lang}={store.location(f'{folder}/{path.name}')}" for lang, path in files.items()]
        return [*inputs, f"--out={store.location(out)}"]

    def train(name: str, folder: str = "text", out: str = "") -> list[str]:
        engine = ["--engine=sharded", "--set=shards=2"] * (name == "sharded")
        return ["train", *stored(folder, out or name), *_TRAININGS[name], *engine, "--set=partitions=4"]

    def tokenize(run: str, folder: str, out: str) -> list[str]:
        return ["tokenize", store.location(run), *stored(folder, out), *_SHARDS]

    def submit(name: str, commands: Sequence[Sequence[str]], settings: dict[str, object]) -> str:
        settings = SMALL | _IMPATIENT | {"spark.log.level": "INFO"} | settings
        flags = [f"--master={hosts.master}", f"--properties-file={ROOT}/conf/spark/standalone.conf"]
        flags += [*conf_flags(settings), f"--archives={archive}#environment"]
        plan = json.dumps({"master": None, "commands": commands}).encode().hex()
        command = hosts.command("driver", "spark-submit", *flags, Path(__file__).with_name("job.py"), plan)
        return run(command, hosts.work / "driver" / f"{name}.log", hosts.variables("driver", **aws))

    def same(found: str, expected: str, *patterns: str) -> None:
        store.get(found, here / "found" / found)
        compare(here / "found" / found, here / expected, *patterns)

    shards = [f"**/{lang}-*.{kind}" for lang in files for kind in ("bin", "idx")]
    log = submit(
        "speculation", [train("default", out="racing"), tokenize("racing", "slow", "racing-shards")], _SPECULATION
    )
    if "slow" not in trouble.victims or "as speculatable" not in log:
        raise CheckError("No task was run twice under speculation.")
    same("racing", "default", "tokenizer/*")
    same("racing-shards", "shards", *shards)
    yield "under speculation, with a worker held up, train and tokenize give the same bytes"

    commands = [*map(train, _TRAININGS), tokenize("default", "text", "shards"), train("default", "cut", "one-worker")]
    log = submit("commands", commands, {})
    for name in _TRAININGS:
        same(name, name, "tokenizer/*")
    yield f"train gives the same tokenizers: {', '.join(_TRAININGS)}"
    same("shards", "shards", *shards)
    yield "tokenize gives the same Megatron shards"
    if "cut" not in trouble.victims or "Lost executor" not in log:
        raise CheckError("No executor was lost to a cut link.")
    same("one-worker", "default", "tokenizer/*")
    yield "train gives the same tokenizer, though a worker's link was cut while it was reading"
    if len(trouble.faults) < len(Fault) or list(hosts.work.glob("driver/cache/**/*.jar")):
        raise CheckError(f"The store did not fail in every way ({trouble.faults}), or a JAR was fetched.")
    faults = ", ".join(f"{number} {fault.name.lower().replace('_', ' ')}" for fault, number in trouble.faults.items())
    yield f"no JAR was fetched, and the store failed meanwhile: {faults}"


def _main(prefix: str, spark: str, archive: str, work: str) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the servers are ended
    network = Network(prefix)
    hosts, trouble = _Hosts(network, Install.existing(spark), Path(work)), _Trouble(network)
    with ExitStack() as stack:
        store = stack.enter_context(s3_store(hosts.work, "s3"))
        endpoint = stack.enter_context(proxy(store.prefix.server.endpoint, trouble, network.address("store")))
        hosts.start(stack)
        aws = store.prefix.server.environment | {"AWS_ENDPOINT_URL": endpoint}
        for passed in _run_checks(hosts, Path(archive), store, trouble, aws):
            print("ok", passed, flush=True)


if __name__ == "__main__":
    _main(*sys.argv[1:])
