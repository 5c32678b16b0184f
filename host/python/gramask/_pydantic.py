"""Pydantic's schemas. Imported only once a caller has given a model."""

from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema

_DECIMAL = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,4})?$"


class _Generator(GenerateJsonSchema):
    def decimal_schema(self, schema: Any) -> dict[str, Any]:
        """Some releases of Pydantic write a Decimal as a number or any string, and then refuse the string."""
        written = super().decimal_schema(schema)
        for branch in written.get("anyOf", ()):
            if branch.get("type") == "string":
                branch.setdefault("pattern", _DECIMAL)
        return written


def schema_of(model: Any) -> Any:
    """Of a model class or a TypeAdapter. A model that overrides `model_json_schema` has the last word."""
    if not isinstance(model, type):
        return model.json_schema(schema_generator=_Generator)
    write = model.model_json_schema  # type: ignore[attr-defined]
    if write.__func__ is vars(BaseModel)["model_json_schema"].__func__:
        return write(schema_generator=_Generator)
    return write()
