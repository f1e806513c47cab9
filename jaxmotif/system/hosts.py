"""Several processes on one job. Host 0 leads: it decides, collects the results and writes them."""

import contextlib
import contextvars
import logging
import os
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from jaxmotif.errors import InputError
from jaxmotif.system import links

FLAGS = {  # name: (type, help)
    "coordinator": (str, "HOST:PORT of process 0, or slurm, to share the work among processes"),
    "num_processes": (int, "how many there are"),
    "process_id": (int, "this one's number, from 0"),
}
_GREETING_BYTES, _GREETING_SECONDS = 1000, 10
_FIRST_SLURM_PORT, _SLURM_PORTS = 61440, 4096

_log = logging.getLogger(__name__)


class Hosts:
    """Ordered messages between the leader and each follower."""

    def __init__(self, count: int = 1, number: int = 0):
        self.count, self.number = count, number
        self.links: dict[int, links.Link] = {}  # by the other host's number

    @property
    def leads(self) -> bool:
        return self.number == 0

    @property
    def followers(self) -> range:
        return range(1, self.count)

    def send(self, receiver: int, value: Any) -> None:
        try:
            self.links[receiver].send({"value": value})
        except OSError:
            while True:  # Its last message may say why it has gone. In any case, this raises.
                self.receive(receiver)

    def receive(self, sender: int) -> Any:
        try:
            message = self.links[sender].receive()
        except OSError:
            raise InputError(f"host {sender} has stopped; start all of them again") from None
        if "failure" in message:
            raise InputError(message["failure"])
        return message["value"]

    def announce(self, value: Any) -> Any:
        """The leader's value, on every host."""
        if not self.leads:
            return self.receive(0)
        for follower in self.followers:
            self.send(follower, value)
        return value

    def agree(self, what: str, value: str) -> None:
        if self.announce(value) != value:
            raise InputError(f"its {what} differs from host 0's; run one command on all hosts")


ALONE = Hosts()
_CURRENT = contextvars.ContextVar("hosts", default=ALONE)


def current() -> Hosts:
    """Those that share the work in hand."""
    return _CURRENT.get()


@contextlib.contextmanager
def sharing(hosts: Hosts) -> Iterator[None]:
    """A public call that takes `hosts=` does its work inside this."""
    token = _CURRENT.set(hosts)
    try:
        yield
    finally:
        _CURRENT.reset(token)


class _Place(NamedTuple):
    """The leader's address, and this process's part."""

    host: str
    port: int
    count: int  # type: ignore[assignment]
    number: int


@contextlib.contextmanager
def connect(
    coordinator: str | None = None, num_processes: int | None = None, process_id: int | None = None
) -> Iterator[Hosts]:
    """Joins the processes that the arguments name, or with "slurm", the tasks of this `srun`.

    An error inside the block also ends the other hosts, with its message.
    """
    place = _place(coordinator, num_processes, process_id)
    if place is None or place.count == 1:
        yield ALONE
        return
    from importlib import metadata

    hosts = Hosts(place.count, place.number)
    try:
        _log.warning("waiting up to five minutes for the other processes")
        _join(hosts, place)
        hosts.agree("version of jaxmotif", metadata.version("jaxmotif"))
        yield hosts
    except BaseException as error:
        cause = f"host {hosts.number}: {str(error) or type(error).__name__}"
        for link in hosts.links.values():
            with contextlib.suppress(OSError), link.hurried(1):
                link.send({"failure": cause})
        raise
    finally:
        for link in hosts.links.values():
            link.close()


def _place(coordinator: str | None, count: int | None, number: int | None) -> _Place | None:
    if coordinator == "slurm":
        if count is not None or number is not None or "SLURM_STEP_NODELIST" not in os.environ:
            raise InputError("--coordinator=slurm needs srun, and takes the other flags from it")
        return _slurm_place()
    if count == 1 or (coordinator, count, number) == (None, None, None):
        return None
    if coordinator is None or count is None or number is None:
        raise InputError("give all of --coordinator, --num_processes and --process_id")
    if not 0 <= number < count:
        raise InputError("--process_id must be at least 0, and below --num_processes")
    host, _, port = coordinator.rpartition(":")
    if not (host and port.isdecimal() and 0 < int(port) < 2**16):
        raise InputError(f"--coordinator must be HOST:PORT or slurm, not {coordinator!r}")
    return _Place(host.strip("[]"), int(port), count, number)


def _slurm_place() -> _Place:
    """The leader is on the first node of a list such as `gpu[03-06,09],big1`."""
    first = re.sub(r"\[(\d+)[^]]*\]", r"\1", os.environ["SLURM_STEP_NODELIST"]).split(",")[0]
    job, step, count, number = (
        int(os.environ.get(f"SLURM_{name}", 0))
        for name in ("JOB_ID", "STEP_ID", "NTASKS", "PROCID")
    )
    return _Place(first, _FIRST_SLURM_PORT + (job + 67 * step) % _SLURM_PORTS, count or 1, number)


def _join(hosts: Hosts, place: _Place) -> None:
    if not hosts.leads:
        hosts.links[0] = links.reach(place.host, place.port)
        hosts.links[0].send({"count": hosts.count, "number": hosts.number})
        return
    with contextlib.closing(links.accept(place.host, place.port)) as arrivals:
        for link in arrivals:
            _admit(hosts, link)
            if len(hosts.links) == len(hosts.followers):
                return
    missing = min(set(hosts.followers) - set(hosts.links))
    raise InputError(f"process {missing} has not arrived; start one for each --process_id")


def _admit(hosts: Hosts, link: links.Link) -> None:
    try:
        with link.hurried(_GREETING_SECONDS):
            greeting = link.receive(_GREETING_BYTES)
        count, number = int(greeting["count"]), int(greeting["number"])
    except (OSError, ValueError, LookupError, TypeError):  # Something else has found the port.
        link.close()
        return
    is_expected = count == hosts.count and number in hosts.followers and number not in hosts.links
    hosts.links[number if is_expected else -1] = link  # A stranger gets the message too.
    if not is_expected:
        raise InputError("the processes need one --num_processes, and each its own --process_id")
