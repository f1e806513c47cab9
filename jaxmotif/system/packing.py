"""JSON values with arrays in them, as bytes for a file or another host. No pickle, and no copy."""

import json
from typing import Any

import numpy as np

ALIGNMENT = 64  # JAX uses such memory on a CPU as it is.


def pack(value: Any) -> list[Any]:
    """Buffers to write in order. Each array starts, and the whole ends, on an aligned byte."""
    body: list[Any] = []
    size = 0

    def set_aside(array: np.ndarray | np.generic) -> Any:
        nonlocal size
        if isinstance(array, np.generic):
            return array.item()
        body.extend([np.ascontiguousarray(array), bytes(-array.nbytes % ALIGNMENT)])
        offset, size = size, size + array.nbytes + len(body[-1])
        return {"array": [array.shape, array.dtype.str, offset]}

    head = json.dumps(value, default=set_aside).encode()
    head += b" " * (-(len(head) + 8) % ALIGNMENT)
    return [len(head).to_bytes(8, "little"), head, *body]


def unpack(buffer: Any) -> Any:
    """The value, with lists for its tuples, and arrays that are views of the buffer."""
    start = 8 + int.from_bytes(bytes(buffer[:8]), "little")

    def restore(entry: dict[str, Any]) -> Any:
        if list(entry) != ["array"]:
            return entry
        shape, kind, offset = entry["array"]
        if np.dtype(kind).hasobject:
            raise ValueError("an array of objects")
        return np.ndarray(shape, kind, buffer, start + offset)

    return json.loads(bytes(buffer[8:start]), object_hook=restore)
