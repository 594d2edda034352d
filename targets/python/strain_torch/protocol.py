"""The frames of docs/reference/protocol.md. In memory, `storages` holds bytes, not indices."""

import json
import os
import struct
from collections.abc import Callable
from typing import IO, Any

Json = dict[str, Any]

VERSION = 1
_MAGIC = b"STR1"
_PREFIX = struct.Struct("<4sII")


class ProtocolError(Exception):
    """The other side did not send a frame."""


class Channel:
    def __init__(self, reader: IO[bytes], writer: IO[bytes]) -> None:
        self._reader = reader
        self._writer = writer

    @classmethod
    def from_standard_streams(cls) -> "Channel":
        """Takes over standard input and output. What is printed later goes to standard error."""
        channel = cls(os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb"))
        with open(os.devnull, "rb") as nothing:
            os.dup2(nothing.fileno(), 0)
        os.dup2(2, 1)
        return channel

    def close(self) -> None:
        self._reader.close()
        self._writer.close()

    def serve(self, answer: Callable[[Json], Json]) -> None:
        while (request := self.receive()) is not None:
            self.send(answer(request))

    def send(self, message: Json) -> None:
        blobs: list[bytes] = []

        def as_index(blob: bytes) -> int:
            blobs.append(blob)
            return len(blobs) - 1

        # A lone surrogate from a log must not make the header invalid UTF-8.
        header = json.dumps(message, default=as_index, ensure_ascii=False).encode(errors="replace")
        self._writer.write(_PREFIX.pack(_MAGIC, len(header), len(blobs)))
        self._writer.write(struct.pack(f"<{len(blobs)}Q", *map(len, blobs)))
        self._writer.writelines([header, *blobs])
        self._writer.flush()

    def receive(self) -> Json | None:
        """The next message, or None when the other side has closed the channel."""
        first = self._reader.read(1)
        if not first:
            return None
        magic, header_size, count = _PREFIX.unpack(first + self._read(_PREFIX.size - 1))
        if magic != _MAGIC:
            raise ProtocolError(f"a frame starts with {magic!r}, not {_MAGIC!r}")
        sizes = struct.unpack(f"<{count}Q", self._read(8 * count))
        header = self._read(header_size)
        blobs = [self._read(size) for size in sizes]

        def with_blobs(item: Json) -> Json:
            if "storages" in item:
                item["storages"] = [None if i is None else blobs[i] for i in item["storages"]]
            return item

        message: Json = json.loads(header, object_hook=with_blobs)
        return message

    def _read(self, size: int) -> bytes:
        data = self._reader.read(size)
        if len(data) != size:
            raise ProtocolError("a frame is cut short")
        return data
