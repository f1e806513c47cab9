"""Several processes on one job. Host 0 leads: it decides, collects the results and writes them."""

import collections
import contextlib
import logging
import os
import signal
import socket
import threading
from collections.abc import Iterator
from typing import Any

from jaxmotif import packing
from jaxmotif.errors import InputError

FLAGS = {  # name: (type, help)
    "coordinator": (str, "HOST:PORT of process 0, to share the work among several processes"),
    "num_processes": (int, "how many there are; under srun, its tasks unless this is 1"),
    "process_id": (int, "this one's number, from 0"),
}
_SILENCE = 20  # seconds without a heartbeat, after which JAX ends every process with an error
_POLL = 500  # milliseconds between looks for another host's failure
_FAILED = "jaxmotif/failed"

_log = logging.getLogger(__name__)


class Hosts:
    """Ordered messages between hosts, through the store that `jax.distributed` runs on host 0.

    Its collectives would need equal devices on all hosts, and time out while one of them works.
    """

    def __init__(self, count: int = 1, number: int = 0, store: Any = None):
        self.count, self.number, self._store = count, number, store
        self._turns: collections.Counter[tuple[int, int]] = collections.Counter()

    @property
    def leads(self) -> bool:
        return self.number == 0

    @property
    def followers(self) -> range:
        return range(1, self.count)

    def send(self, receiver: int, value: Any) -> None:
        message = b"".join(packing.pack(value))
        self._store.key_value_set_bytes(self._next_key(self.number, receiver), message)

    def receive(self, sender: int) -> Any:
        key = self._next_key(sender, self.number)
        while (message := self._wait(key, _POLL)) is None:
            if failure := self._wait(_FAILED, 1):
                raise InputError(failure.decode())
        self._store.key_value_delete(key)
        return packing.unpack(message)

    def announce(self, value: Any) -> Any:
        """The leader's value, on every host."""
        if not self.leads:
            return self.receive(0)
        for follower in self.followers:
            self.send(follower, value)
        return value

    def agree(self, what: str, value: str) -> None:
        if self.announce(value) != value:
            raise InputError(
                f"its {what} differs from host 0's; run one command on all hosts, "
                "or pass --num_processes=1 to keep srun's tasks apart"
            )

    def _next_key(self, sender: int, receiver: int) -> str:
        self._turns[sender, receiver] += 1
        return f"jaxmotif/{sender}/{receiver}/{self._turns[sender, receiver]}"

    def _wait(self, key: str, milliseconds: int) -> bytes | None:
        try:
            return self._store.blocking_key_value_get_bytes(key, milliseconds)
        except RuntimeError as error:
            if "DEADLINE_EXCEEDED" not in str(error):
                raise InputError("another host has stopped; start all of them again") from None
            return None


ALONE = Hosts()


@contextlib.contextmanager
def connect(
    coordinator: str | None = None, num_processes: int | None = None, process_id: int | None = None
) -> Iterator[Hosts]:
    """Joins the processes that the arguments name, or else srun's tasks. Call it before using JAX.

    An error inside the block also ends the other hosts, with its message.
    """
    given = [value is not None for value in (coordinator, num_processes, process_id)]
    under_srun = "SLURM_STEP_NODELIST" in os.environ and os.environ.get("SLURM_NTASKS", "1") != "1"
    if num_processes == 1 or not (any(given) or under_srun):
        yield ALONE
        return
    if any(given) and not all(given):
        raise InputError("give all of --coordinator, --num_processes and --process_id")
    if any(given) and not 0 <= (process_id or 0) < (num_processes or 0):
        raise InputError("--process_id must be at least 0, and below --num_processes")
    if coordinator is not None and not coordinator.rpartition(":")[2].isdecimal():
        raise InputError(f"--coordinator must be HOST:PORT, not {coordinator!r}")
    from importlib import metadata

    hosts = _join(coordinator, num_processes, process_id)
    try:
        hosts.agree("version of jaxmotif", metadata.version("jaxmotif"))
        yield hosts
    except BaseException as error:
        with contextlib.suppress(RuntimeError):  # Only the first failure is kept.
            cause = str(error) or type(error).__name__
            hosts._store.key_value_set_bytes(_FAILED, f"host {hosts.number}: {cause}".encode())
        raise


def _join(coordinator: str | None, count: int | None, number: int | None) -> Hosts:
    import jax
    from jax._src.distributed import global_state  # The store has no public name.

    jax.config.update("jax_cpu_collectives_implementation", None)  # They would open more ports.
    jax.config.update("jax_enable_preemption_service", False)  # It would swallow SIGTERM.
    if coordinator and number == 0:
        _check_free(coordinator)
    _log.warning("waiting up to five minutes for the other processes")
    with _interruptible():
        jax.distributed.initialize(
            *(coordinator, count, number),
            cluster_detection_method="deactivate" if coordinator else "slurm",
            coordinator_bind_address=coordinator,
            heartbeat_timeout_seconds=_SILENCE,
        )
    # JAX's backends wait for one another, so they start now, while all hosts are here.
    jax.local_devices()
    return Hosts(global_state.num_processes, global_state.process_id, global_state.client)


def _check_free(address: str) -> None:
    """JAX would crash on an address that it can't listen on."""
    host, _, port = address.rpartition(":")
    family = socket.AF_INET6 if host.startswith("[") else socket.AF_INET
    try:
        socket.create_server((host.strip("[]"), int(port)), family=family).close()
    except (OSError, OverflowError):
        raise InputError(
            f"can't listen on {address}; --coordinator needs a free port of process 0's host"
        ) from None


@contextlib.contextmanager
def _interruptible() -> Iterator[None]:
    """Python can't act on Ctrl-C during a long call into JAX, so the system does."""
    with contextlib.ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            stack.callback(
                signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.SIG_DFL)
            )
        yield
