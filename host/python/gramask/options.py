"""What a schema may be given as, and the options of a compile."""

import enum
import json
import os
import types
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Literal, Protocol, TypeAlias, TypedDict, TypeVar, get_args, get_origin

from . import _native
from ._cancel import Cancellable

_Value_co = TypeVar("_Value_co", covariant=True)


class Model(Protocol):
    """A Pydantic 2 model."""

    @classmethod
    def model_json_schema(cls) -> dict[str, Any]: ...


class Adapter(Protocol[_Value_co]):
    """A Pydantic 2 TypeAdapter."""

    def json_schema(self) -> dict[str, Any]: ...
    def validate_json(self, data: str, /) -> _Value_co: ...


# A model, a dataclass, list[Model] or anything else that a TypeAdapter takes.
Annotation: TypeAlias = type[Any] | types.UnionType
# How a type becomes a schema: for masks, for a provider, or for a first check before Pydantic's own.
Fit: TypeAlias = Literal["exact", "plain", "loose"]
# A JSON Schema, a provider's request body or a list of tools. A string is JSON text; a path must be a Path.
Schema: TypeAlias = (
    Mapping[str, Any] | list[Any] | bool | str | bytes | os.PathLike[str] | Annotation | Adapter[Any]
)
Whitespace: TypeAlias = Literal["free", "compact", "spaced"]


class CompileOptions(TypedDict, total=False):
    """The fields of gm_compile_options, with the same defaults."""

    whitespace: Whitespace
    max_whitespace: int
    max_depth: int
    any_order: bool
    schema_order: bool
    open_objects: bool
    lenient: bool
    allow_refusal: bool
    documents: Mapping[str, Schema]
    tool_trigger: str
    tool_closer: str
    max_input_bytes: int
    max_input_nesting: int
    max_states: int
    max_table_bytes: int
    max_memory_bytes: int
    max_work: int
    cancelled: Callable[[], bool]


def is_type(value: Any) -> bool:
    """Whether it is for Pydantic to describe: a class, another annotation or a TypeAdapter."""
    return (
        isinstance(value, type)
        or get_origin(value) is not None
        or type(value).__module__ in ("typing", "typing_extensions")
        or hasattr(value, "validate_json")
    )


def _plain(value: Any, fit: Fit) -> Any:
    """What the json module can't write itself. A request may hold a type where its schema goes."""
    if isinstance(value, Mapping):
        return dict(value)
    if is_type(value):
        from ._pydantic import schema_of

        return schema_of(value, fit)
    raise TypeError(f"expected a dict, JSON text, a Path, or a type that Pydantic reads, not {value!r}")


def _plain_part(value: Any, fit: Fit) -> Any:
    """A request's messages and settings may be an SDK's objects, which are instances of Pydantic models."""
    if not is_type(value) and hasattr(value, "model_dump"):
        return value.model_dump(exclude_none=True, by_alias=True)
    if isinstance(value, enum.Enum):
        return value.value
    return _plain(value, fit)


def schema_text(schema: Any, fit: Fit = "exact") -> bytes:
    if isinstance(schema, str | bytes):
        return _native.encode(schema)
    if isinstance(schema, os.PathLike) and not is_type(schema):
        return Path(schema).read_bytes()
    if not isinstance(schema, list | bool):
        schema = _plain(schema, fit)
    if isinstance(schema, dict) and is_type(model := schema.get("response_format")):
        # As the `parse` calls of OpenAI's SDK take it.
        schema = {**schema, "response_format": {"type": "json_schema", "schema": model}}
    return json.dumps(schema, allow_nan=False, default=lambda part: _plain_part(part, fit)).encode()


def native_options(options: CompileOptions) -> Any:
    """A pointer to a gm_compile_options, which keeps alive all that it points to."""
    values: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    for name in values.keys() - CompileOptions.__optional_keys__:
        raise TypeError(f"unknown option {name!r}")
    if "whitespace" in values:
        if options["whitespace"] not in get_args(Whitespace):
            raise ValueError(f"whitespace is one of {get_args(Whitespace)}, not {options['whitespace']!r}")
        values["whitespace"] = get_args(Whitespace).index(options["whitespace"])
    for name in values.keys() & {"tool_trigger", "tool_closer"}:
        values[name] = _native.encode(values[name])
    cancelled = values.pop("cancelled", None)
    texts = {uri.encode(): schema_text(document) for uri, document in values.get("documents", {}).items()}
    values["documents"] = (_native.Document * len(texts))(
        *(_native.Document(uri, text, len(text)) for uri, text in texts.items())
    )
    return Cancellable(_native.CompileOptions(document_count=len(texts), **values), cancelled)
