"""How a CUDA batch orders its streams and frees itself, on a CPU batch with a stand-in for torch.cuda."""

import contextlib
import sys
import threading
import weakref
from types import SimpleNamespace

import numpy as np
import pytest

import gramask
from gramask import _devices, _native

VOCABULARY = gramask.Vocabulary.builtin()
CURRENT, SIDE, OTHER = 11, 22, 33


class Pinned:
    def __init__(self, shape, dtype):
        self.array = np.empty(shape, dtype)

    def numpy(self):
        return self.array

    def to(self, _device, *, non_blocking):
        assert non_blocking
        return self.array


@pytest.fixture
def cuda(monkeypatch):
    """Its `log` has each wait and each native call, with their streams."""
    log = []

    def stream(number):
        def wait_stream(other):
            log.append((number, "waits for", other.cuda_stream))

        return SimpleNamespace(cuda_stream=number, wait_stream=wait_stream)

    def empty(shape, *, dtype, pin_memory=False, **_):
        return (Pinned if pin_memory else np.empty)(shape, dtype)

    def open_device(_):
        device = _devices.Cuda(0)
        device.kind, device.name = 0, "cpu"
        return device

    def call(function, *arguments, real=_native.call):
        log.append((arguments[-1], function.__name__.removeprefix("gm_batch_")))
        real(function, *arguments)

    def free(pointer, real=_native.library.gm_batch_free):
        log.append("free")
        real(pointer)

    cuda = SimpleNamespace(
        log=log,
        current=CURRENT,
        capturing=False,
        current_stream=lambda _: stream(cuda.current),
        Stream=lambda *_, **__: stream(SIDE),
        device=contextlib.nullcontext,
        is_current_stream_capturing=lambda: cuda.capturing,
    )
    torch = SimpleNamespace(cuda=cuda, Tensor=(), empty=empty, int32="int32")
    monkeypatch.setitem(sys.modules, "torch", torch)
    monkeypatch.setattr(gramask.batch, "open_device", open_device)
    monkeypatch.setattr(_native, "call", call)
    monkeypatch.setattr(_native.library, "gm_batch_free", free)
    return cuda


def opened(cuda):
    batch = gramask.Batch(VOCABULARY, 1)
    batch.join(0, None)
    cuda.log.clear()
    return batch


def test_prepare_is_ordered_both_ways_against_the_stream_that_is_current(cuda):
    batch = opened(cuda)
    batch.prepare(after=[[1, 2]])
    cuda.current = OTHER
    batch.sample_prepared(np.zeros((1, len(VOCABULARY)), np.float32))
    batch.leave(0)
    assert cuda.log == [
        (SIDE, "waits for", CURRENT),
        (SIDE, "advance_spans"),
        (SIDE, "prepare"),
        (OTHER, "waits for", SIDE),
        (OTHER, "sample_prepared"),
        (OTHER, "leave"),
    ]


def test_the_side_streams_arrays_live_until_it_is_waited_for(cuda):
    batch, seen = opened(cuda), []
    upload = batch._device.integers
    batch._device.integers = lambda values: seen.append(weakref.ref(array := upload(values))) or array
    batch.prepare(after=[1])
    assert seen[0]() is not None
    batch.wait_for_prepare()
    assert seen[0]() is None


def test_a_capture_refuses_what_it_could_not_replay(cuda):
    batch = opened(cuda)
    batch.prepare([0])
    cuda.capturing = True
    with pytest.raises(ValueError, match="would outlive the copies"):
        batch.apply_prepared(np.zeros((1, len(VOCABULARY)), np.float32))
    with pytest.raises(RuntimeError, match="wait_for_prepare"):
        batch.statuses()
    with pytest.raises(ValueError, match="can't capture a list"):
        batch.advance([1])
    cuda.capturing = False


def test_a_batch_is_not_freed_where_that_could_break_a_capture(cuda):
    batches = [opened(cuda) for _ in range(4)]
    thread = threading.Thread(target=batches.pop)
    thread.start()
    thread.join()
    cuda.capturing = True
    batches.pop()
    batches.pop().close()
    assert cuda.log == []
    cuda.capturing = False
    batches.pop()
    assert cuda.log == ["free"] * 4
