"""TCP connections from each follower to the leader, which carry whole messages.

JAX's own collectives can't serve: on a CPU they listen at whatever the host's name maps to, and
abort where that is 127.0.1.1, as it is on Debian and Ubuntu.
"""

import contextlib
import ipaddress
import socket
import time
from collections.abc import Generator, Iterator
from typing import Any

from jaxmotif.errors import InputError
from jaxmotif.system import packing

PATIENCE = 300  # seconds for all processes to arrive
_RETRY = 0.2  # seconds
# A machine that falls silent is noticed after about 20 seconds.
_PROBES = {"TCP_KEEPIDLE": 5, "TCP_KEEPINTVL": 5, "TCP_KEEPCNT": 3}


class Link:
    def __init__(self, connection: socket.socket):
        self._socket = connection
        connection.settimeout(None)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        for name, value in _PROBES.items():
            if hasattr(socket, name):  # Systems differ.
                connection.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)

    def send(self, value: Any) -> None:
        message = b"".join(packing.pack(value))
        self._socket.sendall(len(message).to_bytes(8, "little") + message)

    def receive(self, most: int = 2**63) -> Any:
        if (size := int.from_bytes(self._read(8), "little")) > most:
            raise ConnectionError("this is no message of jaxmotif's")
        return packing.unpack(self._read(size))

    @contextlib.contextmanager
    def hurried(self, seconds: float) -> Iterator[None]:
        self._socket.settimeout(seconds)
        yield
        self._socket.settimeout(None)

    def close(self) -> None:
        self._socket.close()

    def _read(self, size: int) -> bytearray:
        buffer, done = bytearray(size), 0
        while done < size:
            if not (count := self._socket.recv_into(memoryview(buffer)[done:])):
                raise ConnectionError("the other host has left")
            done += count
        return buffer


def accept(host: str, port: int) -> Generator[Link, None, None]:
    """Those who connect, until patience runs out. The port closes with this generator."""
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        server = socket.create_server((_listening(host, str(address[0])), port), family=family)
    except (OSError, OverflowError):
        raise InputError(
            f"can't listen on {host}:{port}; --coordinator needs a free port of process 0's host"
        ) from None
    deadline = time.monotonic() + PATIENCE
    with server, contextlib.suppress(TimeoutError):
        while (left := deadline - time.monotonic()) > 0:
            server.settimeout(left)
            yield Link(server.accept()[0])


def reach(host: str, port: int) -> Link:
    deadline = time.monotonic() + PATIENCE
    while True:
        try:
            return Link(socket.create_connection((host, port), timeout=PATIENCE))
        except OSError as error:
            if isinstance(error, socket.gaierror) or time.monotonic() > deadline:
                raise InputError(f"can't reach process 0 at {host}:{port}: {error}") from None
        time.sleep(_RETRY)


def _listening(host: str, address: str) -> str:
    """A machine's name that maps to loopback here means another address to the other hosts."""
    is_name = host not in (address, "localhost")
    return "" if is_name and ipaddress.ip_address(address).is_loopback else address
