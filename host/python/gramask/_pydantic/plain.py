"""Schemas that stay close to Pydantic's own, for a provider and for a first look before Pydantic's."""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from .keywords import Json, without

_DECIMAL = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,4})?$"
_HEX = "[0-9a-fA-F]"
_PARSED = ("date", "time", "datetime", "timedelta", "url", "uuid")


def _at_path(path: list[str | int], schema: Json, required: bool) -> Json:
    for step in reversed(path):
        if isinstance(step, str):
            schema = {"type": "object", "properties": {step: schema}, "required": [step] * required}
        else:  # an index from the end is met by an array of just that length
            index, length = (step, step + 1) if step >= 0 else (0, -step)
            schema = {"type": "array", "prefixItems": [{}] * index + [schema], "minItems": length * required}
            schema |= {"maxItems": length} if step < 0 else {}
    return schema


class PlainSchema(GenerateJsonSchema):
    """Mends only what common keywords can say."""

    def definition_of(self, schema: Any, written: Json) -> Json:
        """What `generate_inner` wrote for a core schema, which it moves to $defs if that has a name."""
        if "ref" not in schema or "$ref" not in written:
            return written
        return self.get_schema_from_definitions(written["$ref"]) or {}

    def set_schema(self, schema: Any) -> Json:
        """Pydantic drops repeats itself, and masks can't keep numbers or objects distinct."""
        written = super().set_schema(schema)
        if written.get("minItems", 0) < 2:
            written.pop("uniqueItems", None)
        return written

    frozenset_schema = set_schema

    def uuid_schema(self, schema: Any) -> Json:
        written = super().uuid_schema(schema)
        if version := schema.get("version"):
            written["pattern"] = (
                f"^{_HEX}{{8}}-{_HEX}{{4}}-{version}{_HEX}{{3}}-[89abAB]{_HEX}{{3}}-{_HEX}{{12}}$"
            )
        return written

    def decimal_schema(self, schema: Any) -> Json:
        """Some releases of Pydantic write a Decimal as a number or any string, and then refuse the string."""
        written = super().decimal_schema(schema)
        for branch in written.get("anyOf", ()):
            if branch.get("type") == "string":
                branch.setdefault("pattern", _DECIMAL)
        return written

    def _alias_path(self, field: Any) -> list[str | int] | None:
        """Where a field is read from, if only an AliasPath says so."""
        alias = field.get("validation_alias")
        if not isinstance(alias, list) or getattr(self._config, "validate_by_alias", True) is False:
            return None
        if not isinstance(alias[0], list):
            return alias
        return None if any(len(path) == 1 for path in alias) else alias[0]

    def _named_required_fields_schema(self, named_required_fields: Any) -> Json:
        """Pydantic's schema lists a field with an AliasPath under its name, which it then doesn't read."""
        properties: Json = {}
        required: list[str] = []
        for name, is_required, field in named_required_fields:
            alone = super()._named_required_fields_schema([(name, is_required, field)])
            if not alone["properties"] and is_required:
                alone = self.hidden_field(name)
            if (path := self._alias_path(field)) and alone["properties"]:
                alone = _at_path(path, next(iter(alone["properties"].values())), is_required)
            for key, schema in alone["properties"].items():
                properties[key] = {"allOf": [properties[key], schema]} if key in properties else schema
            required += [key for key in alone.get("required", ()) if key not in required]
        return {"type": "object", "properties": properties} | ({"required": required} if required else {})

    def hidden_field(self, name: str) -> Json:
        """The object schema for a required field that SkipJsonSchema hides."""
        return {"properties": {}}


class LooseSchema(PlainSchema):
    """Leaves the form of a string to Pydantic, whose formats and regexes are not JSON Schema's."""

    def generate_inner(self, schema: Any) -> Json:
        written = super().generate_inner(schema)
        # On a plain str, the format is the caller's own, and Pydantic does not check it.
        if schema["type"].startswith("function-") or schema["type"] in _PARSED:
            self.definition_of(schema, written).pop("format", None)
        return written

    def str_schema(self, schema: Any) -> Json:
        return super().str_schema(without(schema, "pattern"))

    def bytes_schema(self, schema: Any) -> Json:
        return {"type": "string"}

    def dict_schema(self, schema: Any) -> Json:
        return super().dict_schema(without(schema, "keys_schema"))

    frozendict_schema = ordered_dict_schema = counter_schema = dict_schema
