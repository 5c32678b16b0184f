"""Schemas for masks: all their values pass the type's own `validate_json`, as do its ordinary values.

Pydantic's own schemas describe types to a reader, and leave much of that out. These are written from the core
schemas that its validators are built from.
"""

import functools
import json
import re
import zoneinfo
from typing import Any

from pydantic import PydanticInvalidForJsonSchema
from pydantic.types import Base64Encoder, Base64UrlEncoder, EncodedStr
from pydantic_core import SchemaValidator

from . import dialects, network, numbers, texts, times
from .keywords import REFUSE, WARN, Json, any_of, matching, spelling, without
from .plain import PlainSchema

_SCALARS = {"type": ["string", "number", "boolean", "null"]}
_STRIPPED = r"^(?!\p{White_Space})[\s\S]*(?<!\p{White_Space})$"
_ORDERED = ("int", "float", "decimal", "fraction", "date", "time", "datetime", "timedelta")
_TIGHTER = dict.fromkeys(("gt", "ge", "min_length"), max) | dict.fromkeys(
    ("lt", "le", "max_length", "max_digits", "decimal_places"), min
)
_FORKS = {"lax-or-strict": "lax_schema", "json-or-python": "json_schema"}
_WRAPPERS = ("function-before", "function-after", "function-wrap", "nullable", "default", "custom-error")

# Pydantic's own validators that ask what no grammar can, by the start of their qualified names.
_UNENFORCEABLE = {
    "PathType.": "whether a path exists depends on the file system",
    "import_string": "whether a name can be imported depends on the program",
    "PaymentCardNumber.": "a card number has a check digit",
}
# Its validators that run the caller's code, and modules whose classes it calls as validators.
_CALLERS_CODE = ("apply_known_metadata.<locals>.val_func", "ValidateAs.", "Encoded")
_OWN_MODULES = ("pydantic", "collections", "ipaddress", "pathlib")


def _constrained(schema: Any, key: str, value: Any) -> Any:
    """The core schema with a constraint moved down to the types that can hold it, or None if one can't."""
    copy, kind = without(schema, "ref"), schema["type"]
    if kind in _WRAPPERS or kind in _FORKS:
        slot = _FORKS.get(kind, "schema")
        inner = _constrained(schema[slot], key, value)
        return inner and copy | {slot: inner}
    if kind == "union":
        choices = [_constrained(each, key, value) for each in _choices(schema)]
        return copy | {"choices": choices} if all(choices) else None
    if kind.endswith("url"):
        return copy | {network.WRITTEN_LENGTH: value} if key == "max_length" else None
    if (kind in _ORDERED) == key.endswith("_length") or (key in schema and key not in _TIGHTER):
        return None
    return copy | {key: _TIGHTER[key](schema[key], value) if key in schema else value}


def _is_hashable(schema: Any) -> bool:
    return (
        schema["type"] not in ("list", "set", "dict", "typed-dict")
        and getattr(schema.get("cls"), "__hash__", True) is not None
    )


def _readable(schema: Any, written: Json) -> Json:
    """Leaves out the members that no JSON gives back, such as a tuple or a date."""
    validator = SchemaValidator(without(schema, "ref"))

    def reads(value: Any) -> bool:
        try:
            validator.validate_json(json.dumps(value, allow_nan=False))
        except ValueError:
            return False
        return True

    listed = written["enum"] if "enum" in written else [written["const"]]
    kept = list(filter(reads, listed))
    if not kept:
        return written | {REFUSE: "Pydantic reads none of these values from JSON"}
    return written if kept == listed else written | {"enum": kept}


def _choices(union: Any) -> list[Any]:
    return [each[0] if isinstance(each, tuple) else each for each in union["choices"]]


def _validator_of(schema: Any) -> Any:
    return schema["function"]["function"]


def _name_of(function: Any) -> str:
    return str(getattr(getattr(function, "func", function), "__qualname__", type(function).__name__))


def _is_pydantics(function: Any) -> bool:
    module = getattr(getattr(function, "func", function), "__module__", None) or ""
    return module.partition(".")[0] in _OWN_MODULES and not _name_of(function).startswith(_CALLERS_CODE)


class ExactSchema(PlainSchema):
    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self._named: Json = {}

    def definitions_schema(self, schema: Any) -> Json:
        self._named |= {each["ref"]: each for each in schema["definitions"]}
        return super().definitions_schema(schema)

    def generate_inner(self, schema: Any) -> Json:
        """Pydantic writes some types' schemas in functions of their own, so those are mended afterwards."""
        try:
            written = super().generate_inner(schema)
        except PydanticInvalidForJsonSchema as error:
            if not schema["type"].endswith("-field"):
                raise
            return {REFUSE: error.message}
        if schema["type"].startswith("function-") or schema["type"] in ("lax-or-strict", "uuid"):
            own = self.definition_of(schema, written)
            if own.get("format") == "password" and "lax_schema" in schema:  # a secret's own constraints
                own.update(self._beside(own, self.generate_inner(schema["lax_schema"])))
            own.update(self._of_format(own.get("format"), own))
            if "function" in schema:
                own.update(self._of_validator(_validator_of(schema), own))
        return written

    def _of_format(self, name: Any, own: Json) -> Json:
        if name == "zoneinfo":
            exact = {"enum": sorted(zoneinfo.available_timezones())}
        elif name == "fraction":
            exact = numbers.fraction_schema({})
        elif name in network.FORMATS:
            exact = network.FORMATS[name]()
        elif name in ("password", "path", "base64", "base64url") or re.fullmatch(r"uuid\d", str(name)):
            exact = {}  # the other keywords say it all
        else:
            return {}
        del own["format"]
        return self._beside(own, exact)

    def _of_validator(self, function: Any, own: Json) -> Json:
        name = _name_of(function)
        encoding = getattr(function, "__self__", None)
        if (encoder := getattr(encoding, "encoder", None)) in (Base64Encoder, Base64UrlEncoder):
            exact = texts.base64_schema(encoder is Base64UrlEncoder, isinstance(encoding, EncodedStr))
            return self._beside(own, exact)
        if not _is_pydantics(function):
            return {WARN: f"the masks can't enforce the Python function {name}; gramask.validate runs it"}
        if name.startswith("ByteSize."):
            return {"anyOf": [matching(texts.BYTE_SIZE), {"type": "integer", "minimum": 0}]}
        reason = next((why for start, why in _UNENFORCEABLE.items() if name.startswith(start)), None)
        return {REFUSE: reason} if reason else {}

    @staticmethod
    def _beside(own: Json, more: Json) -> Json:
        """The keywords that add `more` to a schema."""
        clashes = any(own.get(key, value) != value for key, value in more.items())
        return {"allOf": [*own.get("allOf", ()), more]} if clashes else more

    def function_after_schema(self, schema: Any) -> Json:
        """A constraint on a union, or after a validator, is a function of Pydantic's around the type."""
        function = _validator_of(schema)
        if not (isinstance(function, functools.partial) and _is_pydantics(function)):
            return super().function_after_schema(schema)
        inner = schema["schema"]
        for key in function.keywords.keys() & {*_TIGHTER, "multiple_of"}:
            if not (inner := _constrained(inner, key, function.keywords[key])):
                return self.generate_inner(schema["schema"]) | {
                    REFUSE: f"{key} can't be enforced on this type"
                }
        return self.generate_inner(inner)

    def chain_schema(self, schema: Any) -> Json:
        """A later step may hold a string's constraints, or ask for a value that can be hashed."""
        steps = [self.generate_inner(schema["steps"][0])]
        for step in schema["steps"][1:]:
            if step["type"] == "is-instance" and step["cls"].__name__ == "Hashable":
                steps.append(dict(_SCALARS))
            elif step.get("schema", step)["type"] == "str":
                steps.append(self.generate_inner(step))
            else:
                steps.append({WARN: "the masks enforce only the first step of a chain of validators"})
        return {"allOf": steps}

    def enum_schema(self, schema: Any) -> Json:
        return _readable(schema, super().enum_schema(schema))

    def literal_schema(self, schema: Any) -> Json:
        return _readable(schema, super().literal_schema(schema))

    def is_subclass_schema(self, schema: Any) -> Json:
        return {REFUSE: "no JSON value is a class"}

    def field_is_present(self, field: Any) -> bool:
        return field.get("init") is not False and super().field_is_present(field)

    def hidden_field(self, name: str) -> Json:
        return {"properties": {name: {REFUSE: "a required field has no JSON Schema"}}, "required": [name]}

    def tagged_union_schema(self, schema: Any) -> Json:
        written = super().tagged_union_schema(schema)
        if callable(schema["discriminator"]):
            written[WARN] = "the masks can't enforce a discriminator that is a Python function"
        return written

    def str_schema(self, schema: Any) -> Json:
        written = super().str_schema(schema)
        if pattern := schema.get("pattern"):
            try:
                written["pattern"] = dialects.rewrite(
                    pattern, schema.get("regex_engine", self._config.regex_engine)
                )
            except dialects.UnreadableError as error:
                del written["pattern"]
                written[REFUSE] = f"the pattern has {error}"
        least = schema.get("min_length", self._config.str_min_length)
        most = schema.get("max_length", self._config.str_max_length)
        written |= ({"minLength": least} if least else {}) | ({} if most is None else {"maxLength": most})
        if (pattern or least) and schema.get("strip_whitespace", self._config.str_strip_whitespace):
            written |= self._beside(written, {"pattern": _STRIPPED})
        if schema.get("ascii_only"):
            written |= self._beside(written, matching(r"[\0-\x7F]*"))
        return written

    def bytes_schema(self, schema: Any) -> Json:
        return texts.bytes_schema(schema, getattr(self._config, "val_json_bytes", "utf8"))

    def float_schema(self, schema: Any) -> Json:
        return numbers.float_schema(schema)

    def decimal_schema(self, schema: Any) -> Json:
        return numbers.decimal_schema(schema)

    def fraction_schema(self, schema: Any) -> Json:
        return numbers.fraction_schema(schema)

    def complex_schema(self, schema: Any) -> Json:
        return matching(texts.COMPLEX)

    def date_schema(self, schema: Any) -> Json:
        return times.date_schema(schema)

    def datetime_schema(self, schema: Any) -> Json:
        return times.clock_schema(schema)

    time_schema = datetime_schema

    def timedelta_schema(self, schema: Any) -> Json:
        return times.duration_schema(schema)

    def url_schema(self, schema: Any) -> Json:
        return network.url_schema(schema, schema.get("strict", self._config.strict))

    multi_host_url_schema = url_schema

    def json_schema(self, schema: Any) -> Json:
        inner = schema.get("schema") or {"type": "any"}
        if inner["type"] in ("int", "float", "bool"):
            return spelling(self.generate_inner(inner))
        return {"type": "string", REFUSE: "JSON inside a string can only be a number or a Boolean"}

    def set_schema(self, schema: Any) -> Json:
        written = super().set_schema(schema)
        items = schema.get("items_schema", schema)
        if "items_schema" in schema and not _is_hashable(self._named.get(items.get("schema_ref"), items)):
            written[REFUSE] = "Pydantic can't put these items in a set, since they have no hash"
        return written | {"items": written.get("items") or dict(_SCALARS)}

    frozenset_schema = set_schema

    def _is_spelled(self, schema: Any) -> bool:
        """Pydantic reads a number or a Boolean from a key, but not for a Literal or a plain Enum."""
        schema = self._named.get(schema.get("schema_ref"), schema)
        if schema["type"] in _WRAPPERS:
            return self._is_spelled(schema["schema"])
        if schema["type"] == "union":
            return all(map(self._is_spelled, _choices(schema)))
        return schema.get("sub_type", schema["type"]) in ("int", "float", "bool")

    def _keys(self, schema: Any) -> Json:
        if schema["type"] == "nullable":
            return self._keys(schema["schema"])
        if schema["type"] == "union":
            return any_of([self._keys(each) for each in _choices(schema)])
        written = self.generate_inner(schema)
        return spelling(written) if self._is_spelled(schema) else written

    def dict_schema(self, schema: Any) -> Json:
        written = super().dict_schema(without(schema, "keys_schema"))
        names = self._keys(schema["keys_schema"]) if "keys_schema" in schema else {}
        return written | ({"propertyNames": names} if names not in ({}, {"type": "string"}) else {})

    frozendict_schema = ordered_dict_schema = counter_schema = dict_schema
