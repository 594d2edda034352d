"""A kernel's loads, stores and atomics, each checked against its tensor and the other blocks.

A pointer is not a real address. Its high bits name the argument that it came from, so an access
that lands in a neighbouring tensor is still out of bounds.
"""

import ctypes
import weakref
from typing import Any

import numpy as np
import torch

from ...errors import Failed, Unsupported

_REGION_BITS = 44
_FRESH_BYTE = 0xA5
_SEVERAL = -1
_UNWRITTEN: dict[int, Any] = {}
"""By storage, a flag for each byte that nothing has written yet."""


def fault(title: str, detail: str, needs_defined: bool = False) -> Failed:
    """With `needs_defined` it is no fault if the graph's own behaviour is undefined."""
    failure = Failed("memory", title, detail)
    failure.notes = {"excused": "by undefined behaviour"} if needs_defined else {}
    return failure


def allocate(size: Any, stride: Any, dtype: torch.dtype) -> torch.Tensor:
    """Stands for the wrapper's `empty_strided_cuda`."""
    tensor = torch.empty_strided(size, stride, dtype=dtype)
    storage = tensor.untyped_storage()
    if storage.nbytes():
        _bytes_of(storage)[:] = _FRESH_BYTE
        _UNWRITTEN[storage._cdata] = np.ones(storage.nbytes(), bool)
        weakref.finalize(storage, _UNWRITTEN.pop, storage._cdata, None)
    return tensor


def _bytes_of(storage: torch.UntypedStorage) -> Any:
    if not storage.nbytes():
        return np.empty(0, np.uint8)
    return np.frombuffer((ctypes.c_char * storage.nbytes()).from_address(storage.data_ptr()), "u1")


class _Buffer:
    """One storage during one launch. Blocks are numbered from 1, and noted at first bytes."""

    def __init__(self, storage: torch.UntypedStorage, is_rehearsal: bool) -> None:
        self.data = _bytes_of(storage)
        self.unwritten = _UNWRITTEN.get(storage._cdata)
        # PyTorch's own operators write without our knowing where.
        if self.unwritten is not None and (self.data[self.unwritten] != _FRESH_BYTE).any():
            del _UNWRITTEN[storage._cdata]
            self.unwritten = None
        if is_rehearsal:
            self.data = self.data.copy()
            self.unwritten = None if self.unwritten is None else self.unwritten.copy()
        self.readers = np.zeros(len(self.data), np.int32)
        self.writers: Any = None
        self.is_changed = False

    def elements(self, dtype: Any) -> Any:
        """Indexed by bytes, as bits."""
        count = max(len(self.data) - dtype.itemsize + 1, 0)
        return np.ndarray((count,), f"u{dtype.itemsize}", self.data, strides=(1,))


class Memory:
    def __init__(self, is_rehearsal: bool) -> None:
        """A rehearsal works on copies."""
        self.block = 0
        self.accesses = 0
        self._is_rehearsal = is_rehearsal
        self._buffers: dict[int, _Buffer] = {}
        self._regions: list[tuple[str, _Buffer]] = []
        self._is_synchronized = False
        """Whether blocks wait for each other, so that they may share memory."""

    def pointer_to(self, name: str, tensor: torch.Tensor) -> int:
        storage = tensor.untyped_storage()
        if storage._cdata not in self._buffers:
            self._buffers[storage._cdata] = _Buffer(storage, self._is_rehearsal)
        self._regions.append((name, self._buffers[storage._cdata]))
        return (len(self._regions) << _REGION_BITS) + tensor.data_ptr() - storage.data_ptr()

    def has_changed(self, tensor: torch.Tensor) -> bool:
        return self._buffers[tensor.untyped_storage()._cdata].is_changed

    def load(self, pointers: Any, mask: Any, other: Any) -> Any:
        result = np.array(np.broadcast_to(other, pointers.shape))
        for name, buffer, lanes, at in self._accesses("read", pointers, mask, result.dtype):
            if buffer.unwritten is not None and (fresh := buffer.unwritten[at]).any():
                place = f"element {at[fresh][0] // result.itemsize} of {name}"
                raise fault("read of unwritten memory", place, needs_defined=True)
            if buffer.writers is not None:
                self._check_race(name, at, buffer.writers[at], "reads", "wrote", result.itemsize)
            earlier = buffer.readers[at]
            buffer.readers[at] = np.where(self._is_other(earlier), _SEVERAL, self.block)
            result[lanes] = buffer.elements(result.dtype)[at].view(result.dtype)
        return result

    def store(self, pointers: Any, mask: Any, values: Any) -> None:
        for name, buffer, lanes, at in self._accesses("write", pointers, mask, values.dtype):
            elements = buffer.elements(values.dtype)
            bits = np.broadcast_to(values, pointers.shape)[lanes].view(elements.dtype)
            if buffer.writers is None:
                buffer.writers = np.zeros(len(buffer.data), np.int32)
            # Writing what is there already harms nobody.
            new = at[elements[at] != bits]
            self._check_race(name, new, buffer.readers[new], "writes", "read", values.itemsize)
            self._check_race(name, new, buffer.writers[new], "writes", "wrote", values.itemsize)
            buffer.writers[new] = self.block
            if buffer.unwritten is not None:
                buffer.writers[at] = self.block
            self._write(buffer, elements, at, bits)

    def update(self, pointers: Any, mask: Any, like: Any, change: Any, is_signal: bool) -> Any:
        """An atomic. `change(old, lanes)` gives the new values of some lanes, in flat order."""
        self._is_synchronized |= is_signal
        result = np.zeros(pointers.size, like.dtype)
        flat_mask = np.broadcast_to(mask, pointers.shape).ravel()
        for name, buffer, lanes, at in self._accesses(
            "write", pointers.ravel(), flat_mask, like.dtype
        ):
            if not is_signal and buffer.unwritten is not None and buffer.unwritten[at].any():
                raise fault("read of unwritten memory", f"an atomic on {name}", needs_defined=True)
            elements, pending = buffer.elements(like.dtype), np.flatnonzero(lanes)
            while len(pending):
                _, first = np.unique(at, return_index=True)
                now = pending[first]
                result[now] = elements[at[first]].view(like.dtype)
                self._write(
                    buffer, elements, at[first], change(result[now], now).view(elements.dtype)
                )
                pending, at = np.delete(pending, first), np.delete(at, first)
        return result.reshape(pointers.shape)

    def _write(self, buffer: _Buffer, elements: Any, at: Any, bits: Any) -> None:
        elements[at] = bits
        buffer.is_changed = True
        if buffer.unwritten is not None:
            for byte in range(elements.itemsize):
                buffer.unwritten[at + byte] = False

    def _is_other(self, blocks: Any) -> Any:
        return (blocks != 0) & (blocks != self.block)

    def _check_race(self, name: str, at: Any, blocks: Any, does: str, did: str, width: int) -> None:
        if not self._is_synchronized and (racing := self._is_other(blocks)).any():
            detail = f"block {self.block - 1} {does} element {at[racing][0] // width} of {name}"
            raise fault("race between blocks", f"{detail}, which another {did}", needs_defined=True)

    def _accesses(self, what: str, pointers: Any, mask: Any, dtype: Any) -> Any:
        """For each argument that is reached: its name and buffer, the lanes, and their bytes."""
        self.accesses += 1
        active = np.broadcast_to(mask, pointers.shape).astype(bool, copy=False)
        addresses = pointers.view(np.int64)
        regions = (addresses + (1 << (_REGION_BITS - 1))) >> _REGION_BITS
        reached = regions[active]
        if not reached.size:
            return
        is_one = reached.min() == reached.max()
        for region in reached[:1] if is_one else np.unique(reached):
            if not 1 <= region <= len(self._regions):
                raise Unsupported("a kernel follows a pointer that is none of its arguments")
            name, buffer = self._regions[region - 1]
            lanes = active if is_one else active & (regions == region)
            at = addresses[lanes] - (region << _REGION_BITS)
            if (outside := (at < 0) | (at > len(buffer.data) - dtype.itemsize)).any():
                count = len(buffer.data) // dtype.itemsize
                place = f"element {at[outside][0] // dtype.itemsize} of {name}, which has {count}"
                raise fault(f"out-of-bounds {what}", place)
            yield name, buffer, lanes, at
