"""Messages between a worker and a server, over a socket. Arrays are sent and received with no copy.

multiprocessing.connection reads a message in pieces and copies it. For photos and volumes it took 5 to 7
times the processor time of this, and 1.8 to 3.3 times with the arrays sent apart from the pickle. That time
is spent in the GPU server, whose one core sets the pace of a batch.
"""

import pickle
import socket
import struct
from typing import Any

import numpy as np

CLOSED = (EOFError, OSError)
_LENGTH = struct.Struct("Q")


def send(channel: socket.socket, message: object) -> None:
    buffers: list[pickle.PickleBuffer] = []
    body = pickle.dumps(message, protocol=5, buffer_callback=buffers.append)
    arrays = [buffer.raw() for buffer in buffers]
    head = pickle.dumps((body, [array.nbytes for array in arrays]))
    channel.sendall(_LENGTH.pack(len(head)) + head)
    for array in arrays:
        channel.sendall(array)


def receive(channel: socket.socket) -> Any:
    (length,) = _LENGTH.unpack(_read(channel, _LENGTH.size))
    body, sizes = pickle.loads(_read(channel, length))
    return pickle.loads(body, buffers=[_read(channel, size) for size in sizes])


def _read(channel: socket.socket, size: int) -> memoryview:
    whole = rest = np.empty(size, np.uint8).data
    while rest:
        count = channel.recv_into(rest, 0, socket.MSG_WAITALL)
        if not count:
            raise EOFError
        rest = rest[count:]
    return whole
