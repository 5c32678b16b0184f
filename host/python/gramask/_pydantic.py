"""Pydantic's schemas. Imported only once a caller has given a model."""

from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema

_DECIMAL = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,4})?$"
_INTEGER = r"^(0|-?[1-9]\d*)$"
_HEX = "[0-9a-fA-F]"


class _Generator(GenerateJsonSchema):
    """Says more exactly what Pydantic reads, where its own schema would let a model write what it refuses."""

    def set_schema(self, schema: Any) -> dict[str, Any]:
        """Pydantic drops repeats itself, and masks can't keep numbers or objects distinct."""
        written = super().set_schema(schema)
        if written.get("minItems", 0) < 2:
            written.pop("uniqueItems", None)
        return written

    frozenset_schema = set_schema

    def dict_schema(self, schema: Any) -> dict[str, Any]:
        written = super().dict_schema(schema)
        if schema.get("keys_schema", {}).get("type") == "int":
            written.setdefault("propertyNames", {"pattern": _INTEGER})
        return written

    def uuid_schema(self, schema: Any) -> dict[str, Any]:
        written = super().uuid_schema(schema)
        if version := schema.get("version"):
            written["pattern"] = (
                f"^{_HEX}{{8}}-{_HEX}{{4}}-{version}{_HEX}{{3}}-[89abAB]{_HEX}{{3}}-{_HEX}{{12}}$"
            )
        return written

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
