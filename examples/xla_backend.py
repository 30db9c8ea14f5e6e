"""Runs one snapshot on XLA's CPU backend, for `dynhlo test` and `dynhlo diff`.

    dynhlo generate --count 100 -o cases
    dynhlo test cases --backend 'python3 examples/xla_backend.py'

It reads the few proto fields that it needs by hand, so it needs only jax and numpy.
"""

import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import jax
import jax.extend.backend
import numpy as np
from jax._src.lib import _jax, xla_client
from numpy.typing import NDArray

# By PrimitiveType: the dtype, and the field of LiteralProto that holds the elements.
TYPES: dict[int, tuple[Any, int]] = {
    1: (np.bool_, 2),
    2: (np.int8, 15),
    3: (np.int16, 17),
    4: (np.int32, 4),
    5: (np.int64, 5),
    6: (np.uint8, 3),
    7: (np.uint16, 16),
    8: (np.uint32, 6),
    9: (np.uint64, 7),
    10: (np.float16, 11),
    11: (np.float32, 8),
    12: (np.float64, 9),
    15: (np.complex64, 12),
    16: (jax.numpy.bfloat16, 13),
    18: (np.complex128, 18),
}
VARINT_FIELDS = (4, 5, 6, 7)
TUPLE = 13


def varints(data: Iterable[int]) -> Iterator[int]:
    value = shift = 0
    for byte in data:
        value |= (byte & 127) << shift
        shift += 7
        if byte < 128:
            yield value
            value = shift = 0


def packed(values: Iterable[int]) -> bytes:
    data = bytearray()
    for value in values:
        rest = value % 2**64
        while rest > 127:
            data.append(rest & 127 | 128)
            rest >>= 7
        data.append(rest)
    return bytes(data)


def fields(message: bytes) -> dict[int, list[bytes]]:
    """A message's payloads by field number. These messages have no fixed-width fields."""
    found: dict[int, list[bytes]] = defaultdict(list)
    rest = iter(message)
    numbers = varints(rest)
    for tag in numbers:
        number = next(numbers)
        payload = bytes(next(rest) for _ in range(number)) if tag & 7 else packed([number])
        found[tag >> 3].append(payload)
    return found


def field(number: int, payload: bytes) -> bytes:
    return packed([number << 3 | 2, len(payload)]) + payload


def read_array(message: bytes) -> NDArray[Any]:
    literal = fields(message)
    shape = fields(literal[1][0])
    kind = next(varints(shape[2][0]))
    if kind not in TYPES:
        sys.exit(f"this adapter cannot pass an argument of PrimitiveType {kind}")
    dtype, number = TYPES[kind]
    data = b"".join(literal[number])
    dims = list(varints(b"".join(shape[3])))
    if number in VARINT_FIELDS:
        return np.array(list(varints(data)), np.uint64).astype(dtype).reshape(dims)
    return np.frombuffer(data, dtype).reshape(dims)


def write_tuple(arrays: list[NDArray[Any]]) -> bytes:
    shapes = elements = b""
    for array in arrays:
        kind = next(kind for kind, (dtype, _) in TYPES.items() if array.dtype == dtype)
        number = TYPES[kind][1]
        shape = packed([2 << 3, kind]) + field(3, packed(array.shape))
        data = packed(array.ravel().tolist()) if number in VARINT_FIELDS else array.tobytes()
        shapes += field(4, shape)
        elements += field(10, field(1, shape) + field(number, data))
    return field(1, packed([2 << 3, TUPLE]) + shapes) + elements


def run(module: bytes, arguments: list[NDArray[Any]]) -> list[NDArray[Any]]:
    backend = jax.extend.backend.get_backend("cpu")
    executable = backend.compile_and_load(
        _jax.mlir.xla_computation_to_mlir_module(xla_client.XlaComputation(module)),
        executable_devices=xla_client.DeviceList(tuple(backend.local_devices()[:1])),
        compile_options=xla_client.CompileOptions(),
    )
    return [np.asarray(leaf) for leaf in executable.execute(jax.device_put(arguments))]


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit("usage: xla_backend.py SNAPSHOT RESULT")
    jax.config.update("jax_enable_x64", True)
    snapshot = fields(Path(sys.argv[1]).read_bytes())
    module = fields(snapshot[1][0])[1][0]
    try:
        results = run(module, [read_array(argument) for argument in snapshot[2]])
    except jax.errors.JaxRuntimeError as error:
        sys.exit(str(error).splitlines()[0])  # dynhlo quotes the last line that is printed.
    Path(sys.argv[2]).write_bytes(write_tuple(results))


if __name__ == "__main__":
    main()
