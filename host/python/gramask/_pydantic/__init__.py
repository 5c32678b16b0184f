"""Pydantic's types as JSON Schemas. Imported only once a caller has given such a type."""

from collections.abc import Callable
from typing import Any, get_origin

from pydantic import BaseModel, PydanticInvalidForJsonSchema, PydanticUserError, TypeAdapter

from ..errors import GramaskError, Status
from ..options import Fit
from .exact import ExactSchema
from .plain import LooseSchema, PlainSchema

_GENERATORS = {"exact": ExactSchema, "plain": PlainSchema, "loose": LooseSchema}


def _adapter_of(annotation: Any) -> TypeAdapter[Any]:
    try:
        return TypeAdapter(annotation)
    except PydanticUserError as error:
        raise TypeError(f"Pydantic can't read {annotation!r}: {error.message}") from error


def parser_of(source: Any) -> Callable[[str], Any]:
    parse = getattr(source, "model_validate_json", None) or getattr(source, "validate_json", None)
    return parse if parse and not get_origin(source) else _adapter_of(source).validate_json


def schema_of(source: Any, fit: Fit) -> Any:
    """Of a type or a TypeAdapter. A model that overrides `model_json_schema` has the last word."""
    if isinstance(source, type) and hasattr(source, "model_json_schema"):
        write = source.model_json_schema
        if write.__func__ is not vars(BaseModel)["model_json_schema"].__func__:
            return write()
    else:
        write = (source if isinstance(source, TypeAdapter) else _adapter_of(source)).json_schema
    try:
        return write(schema_generator=_GENERATORS[fit])
    except PydanticInvalidForJsonSchema as error:
        raise GramaskError(error.message, Status.UNSUPPORTED) from error
