"""NumPy arrays and torch tensors as pointers, with the checks that C can't make."""

import contextlib
import operator
import re
import sys
import threading
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from . import _native

_LOGIT_TYPES = {"float32": 0, "float16": 1, "bfloat16": 2}
_INT32_RANGE = (-(2**31), 2**31 - 1)


def _is_tensor(array: Any) -> bool:
    """Never imports torch: a caller who holds a tensor has done so."""
    return "torch" in sys.modules and isinstance(array, sys.modules["torch"].Tensor)


def is_on_host(array: Any) -> bool:
    return not _is_tensor(array) or array.device.type == "cpu"


def address(array: Any) -> int | None:
    if array is None:
        return None
    return int(array.data_ptr() if _is_tensor(array) else array.ctypes.data)


class Cpu:
    name = "cpu"
    kind = 0
    ordinal = 0

    def stream(self) -> int | None:
        return None

    def side_stream(self, arrays: object) -> int | None:
        return None

    def captures_without_side_stream(self) -> bool:
        return False

    def free(self, action: Callable[[], None], asked: bool) -> None:
        action()

    def empty(self, *shape: int, dtype: str = "int32") -> Any:
        return np.empty(shape, dtype)

    def integers(self, values: Any) -> Any:
        """A contiguous int32 array, copied only where `values` isn't one."""
        array = np.asarray(values.cpu() if _is_tensor(values) else values)
        if array.size and array.dtype.kind not in "iu":
            raise TypeError(f"expected integers, not {array.dtype}")
        if array.dtype != np.int32:
            array = array.astype(np.int64).clip(*_INT32_RANGE)  # out of range stays out of range
        return np.ascontiguousarray(array, np.int32)

    def seeds(self, values: Any) -> Any:
        """A contiguous array of 64 bits for each, as int32 halves."""
        given = values.tolist() if hasattr(values, "tolist") else values
        return np.array([operator.index(seed) % 2**64 for seed in given], np.uint64).view(np.int32)


class Cuda:
    """Torch's streams and memory. Nothing here waits for the device, apart from freeing a batch."""

    kind = 1

    def __init__(self, ordinal: int | None) -> None:
        import torch

        self._torch = torch
        if ordinal is None:
            ordinal = torch.cuda.current_device() if torch.cuda.is_available() else 0
        self.ordinal = ordinal
        self.name = f"cuda:{ordinal}"
        self._thread = threading.get_ident()
        self._side: Any = None
        # What the side stream reads. Torch would reuse that memory as soon as the last reference went, so
        # it is held until the current stream has waited.
        self._in_use: object = None
        self._side_is_captured = False
        self._free_postponed()

    def _is_capturing(self) -> bool:
        with self._torch.cuda.device(self.ordinal):
            return bool(self._torch.cuda.is_current_stream_capturing())

    def captures_without_side_stream(self) -> bool:
        """Whether a capture is under way, and the side stream's last work ran outside any."""
        return not self._side_is_captured and self._is_capturing()

    def _join(self) -> Any:
        current = self._torch.cuda.current_stream(self.ordinal)
        if self._in_use is not None:
            if self.captures_without_side_stream():
                raise RuntimeError(
                    "a graph can't wait for a prepare() outside it: "
                    "call wait_for_prepare() before the capture, and before each replay"
                )
            current.wait_stream(self._side)
            self._in_use = None
        return current

    def stream(self) -> int | None:
        """The current stream, ordered after the side stream."""
        return int(self._join().cuda_stream)

    def side_stream(self, arrays: object) -> int | None:
        """The side stream, ordered after the current one, for work that reads `arrays`."""
        current = self._join()
        if self._side is None:
            # Its few blocks go ahead of the forward pass's many.
            self._side = self._torch.cuda.Stream(self.ordinal, priority=-1)
        self._side.wait_stream(current)
        self._in_use, self._side_is_captured = arrays, self._is_capturing()
        return int(self._side.cuda_stream)

    def free(self, action: Callable[[], None], asked: bool) -> None:
        """Freeing breaks a capture on any thread, and the collector runs on any, which can't see them all."""
        _postponed.append((self, action))
        if asked or threading.get_ident() == self._thread:
            self._free_postponed()

    def _free_postponed(self) -> None:
        if not _postponed or self._torch.cuda.is_current_stream_capturing() or self._is_capturing():
            return
        with contextlib.suppress(IndexError):
            while True:
                _device, action = _postponed.pop()
                action()

    def empty(self, *shape: int, dtype: str = "int32") -> Any:
        return self._torch.empty(shape, dtype=getattr(self._torch, dtype), device=self.name)

    def integers(self, values: Any) -> Any:
        if is_on_host(values):
            return self._upload(Cpu().integers(values))
        if values.is_floating_point():
            raise TypeError(f"expected integers, not {values.dtype}")
        if values.dtype != self._torch.int32:
            values = values.long().clamp(*_INT32_RANGE)
        return values.to(self.name, self._torch.int32).contiguous()

    def seeds(self, values: Any) -> Any:
        if is_on_host(values):
            return self._upload(Cpu().seeds(values))
        if values.is_floating_point():
            raise TypeError(f"expected integers, not {values.dtype}")
        return values.to(self.name, self._torch.int64).contiguous()

    def _upload(self, array: Any) -> Any:
        """Torch keeps a pinned block from reuse until the copies from it are done."""
        if self._is_capturing():
            raise ValueError(f"a graph can't capture a list or a host array: pass a tensor on {self.name}")
        pinned = self._torch.empty(array.shape, dtype=self._torch.int32, device="cpu", pin_memory=True)
        pinned.numpy()[...] = array
        return pinned.to(self.name, non_blocking=True)


# Batches that could not be freed when they ended, each with the device that holds its tensors.
_postponed: list[tuple[Cuda, Callable[[], None]]] = []


def open_device(device: Any) -> Cpu | Cuda:
    """From "cpu", "cuda", "cuda:N" or a torch.device."""
    match = re.fullmatch(r"(cpu|cuda)(?::([0-9]+))?", str(device))
    if not match:
        raise ValueError(f"the device is 'cpu', 'cuda' or 'cuda:N', not {str(device)!r}")
    return Cpu() if match[1] == "cpu" else Cuda(int(match[2]) if match[2] else None)


def _layout(array: Any, name: str, writes: bool) -> tuple[str, str, tuple[int, ...]]:
    """The device, the element type, and the strides in elements."""
    if _is_tensor(array):
        if writes and array.requires_grad:
            raise ValueError(
                "can't mask a tensor that requires a gradient: detach it, or use torch.no_grad()"
            )
        return str(array.device), str(array.dtype).removeprefix("torch."), tuple(array.stride())
    if not isinstance(array, np.ndarray):
        raise TypeError(f"{name} are a NumPy array or a torch tensor, not {type(array).__name__}")
    if writes and not array.flags.writeable:
        raise ValueError(f"the {name} are read-only")
    if not array.flags.aligned:
        raise ValueError(f"the {name} are not aligned to their element size")
    return "cpu", str(array.dtype), tuple(stride // array.itemsize for stride in array.strides)


def _describe(
    array: Any, name: str, device: str, writes: bool, elements: Sequence[str]
) -> tuple[str, int, int, int]:
    """The element type, and the width, count and stride of the rows."""
    found_device, element, strides = _layout(array, name, writes)
    if found_device != device:
        raise ValueError(f"the {name} are on {found_device}, and the batch is on {device}")
    if element not in elements:
        raise TypeError(f"{name} are {', '.join(elements[:-1])} or {elements[-1]}, not {element}")
    if not strides or (strides[-1] != 1 and array.shape[-1] > 1 and 0 not in array.shape):
        raise ValueError(f"the last axis of the {name} must be contiguous")
    width = array.shape[-1]
    row_count, row_stride = 1, width
    for length, stride in zip(reversed(array.shape[:-1]), reversed(strides[:-1]), strict=True):
        if row_count == 1 and length > 1:
            row_stride = stride
        if length > 1 and (stride != row_count * row_stride or stride < width):
            raise ValueError(f"the rows of the {name} must be evenly spaced, in order, and not overlap")
        row_count *= length
    return element, width, row_count, row_stride


def describe_bitmask(bitmask: Any, device: str, writes: bool) -> _native.Bitmask:
    """A gm_bitmask over the array's own memory."""
    _, width, row_count, row_stride = _describe(
        bitmask, "bitmask's words", device, writes, ("int32", "uint32")
    )
    return _native.Bitmask(
        words=address(bitmask), row_count=row_count, word_count=width, row_stride=row_stride
    )


def describe_logits(logits: Any, device: str, writes: bool, **placement: Any) -> tuple[_native.Logits, int]:
    """A gm_logits over the array's own memory, and its number of rows. The last axis is the vocabulary."""
    element, width, row_count, row_stride = _describe(logits, "logits", device, writes, tuple(_LOGIT_TYPES))
    described = _native.Logits(
        data=address(logits), type=_LOGIT_TYPES[element], width=width, row_stride=row_stride, **placement
    )
    return described, row_count
