"""The C API through ctypes: its structs, its prototypes, and the ownership of its handles."""

import ctypes
import weakref
from collections.abc import Callable, Sequence
from ctypes import (
    POINTER,
    c_bool,
    c_char,
    c_char_p,
    c_float,
    c_int,
    c_int32,
    c_size_t,
    c_uint32,
    c_uint64,
    c_void_p,
)
from importlib import resources
from numbers import Integral
from typing import Any

from .errors import GramaskError, Status

CancelCallback = ctypes.CFUNCTYPE(c_bool, c_void_p)


class Error(ctypes.Structure):
    _fields_ = (
        ("status", c_int),
        ("line", c_uint32),
        ("column", c_uint32),
        ("pointer", c_char * 256),
        ("message", c_char * 768),
    )


class Sized(ctypes.Structure):
    """A struct that starts with its size. Unlike ctypes, refuses misspelt names and wrapped integers."""

    def __init__(self, **values: Any) -> None:
        super().__init__(size=ctypes.sizeof(self))
        for name, value in values.items():
            if not hasattr(type(self), name):
                raise TypeError(f"unknown option {name!r}")
            setattr(self, name, value)
            if isinstance(value, Integral) and getattr(self, name) != value:
                raise ValueError(f"{name} is out of range: {value}")


class SpecialToken(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("token", c_int32))


class VocabOptions(Sized):
    _fields_ = (
        ("size", c_size_t),
        ("stop_tokens", POINTER(c_int32)),
        ("stop_token_count", c_size_t),
        ("token_count", c_size_t),
        ("special_tokens", POINTER(SpecialToken)),
        ("special_token_count", c_size_t),
        ("decoded_alone", c_bool),
    )


class Document(ctypes.Structure):
    _fields_ = (("uri", c_char_p), ("json", c_char_p), ("length", c_size_t))


class CompileOptions(Sized):
    _fields_ = (
        ("size", c_size_t),
        ("whitespace", c_int),
        ("max_whitespace", c_uint32),
        ("max_depth", c_uint32),
        ("any_order", c_bool),
        ("lenient", c_bool),
        ("allow_refusal", c_bool),
        ("documents", POINTER(Document)),
        ("document_count", c_size_t),
        ("tool_trigger", c_char_p),
        ("tool_closer", c_char_p),
        ("max_input_bytes", c_size_t),
        ("max_input_nesting", c_size_t),
        ("max_states", c_size_t),
        ("max_table_bytes", c_size_t),
        ("max_memory_bytes", c_size_t),
        ("max_work", c_uint64),
        ("cancelled", CancelCallback),
        ("cancelled_argument", c_void_p),
        ("schema_order", c_bool),
        ("open_objects", c_bool),
    )


class Warning(ctypes.Structure):
    _fields_ = (("kind", c_int), ("pointer", c_char_p), ("message", c_char_p))


class Finding(ctypes.Structure):
    _fields_ = (
        ("pointer", c_char_p),
        ("schema_pointer", c_char_p),
        ("keyword", c_char_p),
        ("message", c_char_p),
        ("mend", c_char_p),
    )


class CacheStatistics(Sized):
    _fields_ = (
        ("size", c_size_t),
        ("entries", c_size_t),
        ("bytes", c_size_t),
        ("hits", c_uint64),
        ("misses", c_uint64),
        ("evictions", c_uint64),
    )


class BatchOptions(Sized):
    _fields_ = (
        ("size", c_size_t),
        ("device", c_int),
        ("cuda_ordinal", c_int32),
        ("slot_count", c_uint32),
        ("max_rollback", c_uint32),
        ("arena_bytes", c_size_t),
        ("max_prepared_rows", c_uint32),
    )


class Request(Sized):
    _fields_ = (
        ("size", c_size_t),
        ("grammar", c_void_p),
        ("stop_tokens", POINTER(c_int32)),
        ("stop_token_count", c_size_t),
        ("marker_tokens", POINTER(c_int32)),
        ("marker_token_count", c_size_t),
        ("max_reasoning_tokens", c_uint32),
        ("max_tokens", c_uint32),
        ("temperature", c_float),
        ("seed", c_uint64),
        ("top_k", c_uint32),
        ("top_p", c_float),
        ("min_p", c_float),
        ("min_answer_tokens", c_uint32),
        ("marker_text", c_char_p),
        ("marker_text_length", c_size_t),
    )


class BatchRows(Sized):
    _fields_ = (
        ("size", c_size_t),
        ("count", c_uint32),
        ("slots", c_void_p),
        ("node_count", c_uint32),
        ("draft_tokens", c_void_p),
        ("first_child", c_void_p),
        ("next_sibling", c_void_p),
        ("row_starts", c_void_p),
        ("row_count", c_uint32),
    )


class TokenSpans(Sized):
    _fields_ = (
        ("size", c_size_t),
        ("tokens", c_void_p),
        ("length", c_uint32),
        ("starts", c_void_p),
        ("token_count", c_uint32),
    )


class Picks(Sized):
    _fields_ = (("size", c_size_t), ("tokens", c_void_p), ("log_probabilities", c_void_p))


class Logits(Sized):
    _fields_ = (
        ("size", c_size_t),
        ("data", c_void_p),
        ("type", c_int),
        ("width", c_uint32),
        ("row_stride", c_size_t),
        ("is_shard", c_bool),
        ("first_token", c_uint32),
        ("token_map", c_void_p),
    )


class Bitmask(Sized):
    _fields_ = (
        ("size", c_size_t),
        ("words", c_void_p),
        ("row_count", c_uint32),
        ("word_count", c_uint32),
        ("row_stride", c_size_t),
    )


_P = c_void_p
_COMPILE = (c_int, _P, c_char_p, c_size_t, _P, _P, _P)
_STRICT = (c_int, c_char_p, c_size_t, _P, _P, _P)
_STEP = (c_int, _P, _P, _P, _P, _P)

# Each function's result, then its parameters.
PROTOTYPES: dict[str, tuple[Any, ...]] = {
    "gm_version": (c_char_p,),
    "gm_status_string": (c_char_p, c_int),
    "gm_vocab_load": (c_int, c_char_p, _P, _P, _P),
    "gm_vocab_create": (c_int, _P, _P, c_size_t, _P, _P, _P),
    "gm_vocab_builtin": (c_int, _P, _P),
    "gm_vocab_size": (c_size_t, _P),
    "gm_vocab_token": (_P, _P, c_int32, _P),
    "gm_vocab_token_name": (_P, _P, c_int32, _P),
    "gm_vocab_find_token": (c_int32, _P, c_char_p, c_size_t),
    "gm_vocab_stop_tokens": (POINTER(c_int32), _P, _P),
    "gm_vocab_serialize": (c_size_t, _P, _P, c_size_t),
    "gm_vocab_deserialize": (c_int, _P, c_size_t, _P, _P),
    "gm_vocab_free": (None, _P),
    "gm_compile_json_schema": _COMPILE,
    "gm_compile_request": _COMPILE,
    "gm_compile_regex": _COMPILE,
    "gm_compile_gbnf": _COMPILE,
    "gm_compile_lark": _COMPILE,
    "gm_compile_structural_tag": _COMPILE,
    "gm_compile_choices": (c_int, _P, _P, _P, c_size_t, _P, _P, _P),
    "gm_grammar_warnings": (POINTER(Warning), _P, _P),
    "gm_grammar_state_count": (c_size_t, _P),
    "gm_grammar_slow_state_count": (c_size_t, _P),
    "gm_grammar_table_bytes": (c_size_t, _P),
    "gm_grammar_save": (c_int, _P, c_char_p, _P),
    "gm_grammar_load": (c_int, _P, c_char_p, _P, _P),
    "gm_grammar_serialize": (c_size_t, _P, _P, c_size_t),
    "gm_grammar_deserialize": (c_int, _P, _P, c_size_t, _P, _P),
    "gm_grammar_free": (None, _P),
    "gm_cache_create": (c_int, _P, c_size_t, _P, _P),
    "gm_cache_compile": (c_int, _P, c_int, c_char_p, c_size_t, _P, _P, _P),
    "gm_cache_get_statistics": (c_int, _P, _P),
    "gm_cache_free": (None, _P),
    "gm_matcher_clone": (c_int, _P, _P),
    "gm_matcher_reset": (None, _P),
    "gm_matcher_accept_text": (c_size_t, _P, c_char_p, c_size_t),
    "gm_matcher_is_complete": (c_bool, _P),
    "gm_matcher_create_for_request": (c_int, _P, _P, _P),
    "gm_matcher_get_status": (c_int, _P),
    "gm_matcher_check_tokens": (c_size_t, _P, _P, c_size_t),
    "gm_matcher_accept_tokens": (c_size_t, _P, _P, c_size_t),
    "gm_matcher_rollback": (c_int, _P, c_size_t, _P),
    "gm_matcher_get_forced_text": (c_size_t, _P, _P, c_size_t),
    "gm_matcher_get_forced_tokens": (c_size_t, _P, _P, c_size_t),
    "gm_matchers_fill_bitmask": (c_int, _P, c_size_t, _P, _P, _P, _P),
    "gm_matcher_free": (None, _P),
    "gm_validate_calls": (c_int, c_char_p, c_size_t, c_char_p, c_size_t, _P, _P, _P),
    "gm_validate": (c_int, c_char_p, c_size_t, c_char_p, c_size_t, _P, _P, _P),
    "gm_strict_check": _STRICT,
    "gm_strict_rewrite": _STRICT,
    "gm_report_outcome": (c_int, _P),
    "gm_report_findings": (POINTER(Finding), _P, _P),
    "gm_report_text": (_P, _P, _P),
    "gm_report_free": (None, _P),
    "gm_batch_create": (c_int, _P, _P, _P, _P),
    "gm_batch_free": (None, _P),
    "gm_batch_release": (c_int, _P, _P, _P, _P),
    "gm_batch_join": (c_int, _P, c_int32, _P, _P, _P),
    "gm_batch_leave": (c_int, _P, c_int32, _P, _P),
    "gm_saved_sequence_bytes": (c_size_t,),
    "gm_batch_save": (c_int, _P, c_int32, _P, _P, _P),
    "gm_batch_get_grammar": (c_int, _P, c_int32, _P, _P, _P),
    "gm_batch_restore": (c_int, _P, c_int32, _P, _P, _P, _P),
    "gm_batch_prepare": _STEP,
    "gm_batch_apply_prepared": _STEP,
    "gm_batch_sample_prepared": (*_STEP, _P),
    "gm_batch_advance_spans": _STEP,
    "gm_batch_mask": _STEP,
    "gm_batch_advance_and_mask": (*_STEP, _P),
    "gm_batch_sample": (*_STEP, _P),
    "gm_batch_get_status": _STEP,
    "gm_batch_get_narrowed": _STEP,
    "gm_batch_fill_bitmask": _STEP,
    "gm_batch_apply_bitmask": (*_STEP, _P),
    "gm_batch_check_draft": _STEP,
    "gm_batch_commit_draft": _STEP,
    "gm_batch_rollback": _STEP,
    "gm_batch_fork": (*_STEP, _P),
    "gm_batch_get_forced_text": (c_int, _P, _P, _P, c_uint32, _P, _P, _P),
    "gm_batch_get_forced_tokens": (*_STEP, _P),
}


def _load() -> ctypes.CDLL:
    loaded = ctypes.CDLL(str(resources.files(__package__) / "libgramask_python.so"))
    for name, (result, *parameters) in PROTOTYPES.items():
        function = getattr(loaded, name)
        function.restype = result
        function.argtypes = parameters
    return loaded


library = _load()


def decode(text: bytes) -> str:
    """A message may have been cut in the middle of a character."""
    return text.decode(errors="replace")


def encode(text: str | bytes) -> bytes:
    """A lone surrogate goes through, so that the library refuses it with its place."""
    if not isinstance(text, str | bytes):
        raise TypeError(f"expected text, not {type(text).__name__}")
    return text.encode(errors="surrogatepass") if isinstance(text, str) else text


def int32(value: int) -> int:
    if not -(2**31) <= value < 2**31:
        raise ValueError(f"{value} is out of range for a token or a slot")
    return int(value)


def token_array(tokens: Sequence[int] | None) -> Any:
    return None if tokens is None else (c_int32 * len(tokens))(*map(int32, tokens))


def request(
    grammar: Any,
    stop_tokens: Sequence[int] | None,
    marker_tokens: Sequence[int],
    marker_text: str | None,
    **numbers: float,
) -> Request:
    marker = None if marker_text is None else encode(marker_text)
    return Request(
        grammar=None if grammar is None else grammar._as_parameter_,
        stop_tokens=token_array(stop_tokens),
        stop_token_count=0 if stop_tokens is None else len(stop_tokens),
        marker_tokens=token_array(marker_tokens),
        marker_token_count=len(marker_tokens),
        marker_text=marker,
        marker_text_length=len(marker or b""),
        **numbers,
    )


def string_arrays(strings: Sequence[bytes]) -> tuple[Any, Any, int]:
    """The pointers, the lengths and the count."""
    count = len(strings)
    return (c_char_p * count)(*strings), (c_size_t * count)(*map(len, strings)), count


def require(status: int) -> None:
    """For a function that has no gm_error."""
    if status != Status.OK:
        raise GramaskError(decode(library.gm_status_string(status)), Status(status))


class Interruptible:
    """An argument through which a call runs Python code. What that raises waits here for its end."""

    exception: BaseException | None = None


def call(function: Callable[..., int], *arguments: Any) -> None:
    """Calls a function whose last parameter is a gm_error."""
    error = Error()
    status = function(*arguments, ctypes.byref(error))
    if status != Status.OK:
        for argument in arguments:
            if isinstance(argument, Interruptible) and argument.exception is not None:
                raise argument.exception
        message, pointer = decode(error.message), decode(error.pointer)
        raise GramaskError(message, Status(status), pointer, error.line, error.column)


def create(function: Callable[..., int], *arguments: Any) -> c_void_p:
    """Calls a function whose last parameters are the new handle and a gm_error."""
    handle = c_void_p()
    call(function, *arguments, ctypes.byref(handle))
    return handle


def read_array(function: Callable[..., Any], handle: Any) -> list[Any]:
    """Calls a function that returns an array and writes its length."""
    count = c_size_t()
    items = function(handle, ctypes.byref(count))
    return [items[index] for index in range(count.value)]


def serialize(function: Callable[..., int], handle: Any) -> bytes:
    """Calls a function that fills a buffer and returns the length that it needs."""
    buffer = ctypes.create_string_buffer(function(handle, None, 0))
    function(handle, buffer, len(buffer))
    return buffer.raw


class Handle:
    """Owns a native object. ctypes passes it as the pointer."""

    def __init__(self, pointer: c_void_p, free: Callable[[c_void_p], None]) -> None:
        self._as_parameter_ = pointer
        self._finalizer = weakref.finalize(self, free, pointer)
        self._finalizer.atexit = False  # a daemon thread may still be inside a call

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError(f"a {type(self).__name__} can't be pickled or copied")
