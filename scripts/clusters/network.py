"""Several hosts on one machine: a network namespace for each, joined by veth pairs to a router. Needs root."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from clusters.processes import CheckError

HOSTS = ("driver", "first", "second", "store")


@dataclass(frozen=True)
class Network:
    """The namespaces whose names start with `prefix`. None of them has a route to the machine's own network."""

    prefix: str

    @staticmethod
    def address(host: str, number: int = 2) -> str:
        """Returns a host's address. Number 1 is the router's end of its link."""
        return f"10.77.{HOSTS.index(host)}.{number}"

    def on(self, host: str) -> list[object]:
        """Returns the start of a command that runs on a host."""
        return ["ip", "netns", "exec", f"{self.prefix}-{host}"]

    def ip(self, host: str, command: str) -> None:
        _run("ip", "-n", f"{self.prefix}-{host}", *command.split())

    def cut(self, host: str) -> None:
        """Pulls a host's cable. Nobody is told, and its open connections just stop answering."""
        self.ip("router", f"route add blackhole {self.address(host)}")
        self.ip("router", f"link set {host} down")


def _run(*command: object) -> None:
    done = subprocess.run([*map(str, command)], capture_output=True, text=True)
    if done.returncode:
        raise CheckError(f"`{' '.join(map(str, command))}` failed: {done.stderr.strip()}")


@contextmanager
def separate_hosts() -> Iterator[Network]:
    """Makes the namespaces and their links, and removes them after the block."""
    if os.geteuid() or not shutil.which("ip"):
        raise CheckError("This case needs root, and `ip` from iproute2.")
    network = Network(f"equitok-{os.getpid()}")
    with ExitStack() as stack:
        for host in ("router", *HOSTS):
            _run("ip", "netns", "add", f"{network.prefix}-{host}")
            stack.callback(_run, "ip", "netns", "delete", f"{network.prefix}-{host}")
            network.ip(host, "link set lo up")
        _run(*network.on("router"), "sh", "-c", "echo 1 >/proc/sys/net/ipv4/ip_forward")
        for host in HOSTS:
            network.ip("router", f"link add {host} type veth peer name eth0 netns {network.prefix}-{host}")
            for place, link, number in (("router", host, 1), (host, "eth0", 2)):
                network.ip(place, f"address add {network.address(host, number)}/24 dev {link}")
                network.ip(place, f"link set {link} up")
            network.ip(host, f"route add default via {network.address(host, 1)}")
        yield network
