"""A question's inputs as the fields of a request's body."""

from typing import Any

import msgspec
from drf_spectacular.utils import extend_schema_field
from msgspec import inspect
from rest_framework import serializers

from planner.kube.kinds import Obj
from planner.questions.inputs import Input

_LONGEST_TEXT = 600


class Strict(serializers.Serializer):
    def to_internal_value(self, data: Any) -> Any:
        # A misspelt field that was ignored would give a confident answer to another question.
        if isinstance(data, dict) and (unknown := data.keys() - self.fields.keys()):
            problem = f"Not a field. Use: {', '.join(self.fields)}."
            raise serializers.ValidationError({name: [problem] for name in sorted(unknown)})
        return super().to_internal_value(data)


def fields_for(inputs: list[Input]) -> dict[str, serializers.Field]:
    return {each.name: _field(each.type, required=each.required, help_text=each.description) for each in inputs}


def _field(kind: inspect.Type, **settings: Any) -> serializers.Field:
    match kind:
        case inspect.BoolType():
            return serializers.BooleanField(**settings)
        case inspect.IntType():
            return serializers.IntegerField(min_value=kind.ge, max_value=kind.le, **settings)
        case inspect.FloatType():
            return serializers.FloatField(min_value=kind.ge, max_value=kind.le, **settings)
        case inspect.StrType():
            longest = kind.max_length or _LONGEST_TEXT
            return serializers.CharField(allow_blank=not kind.min_length, max_length=longest, **settings)
        case inspect.LiteralType():
            return serializers.ChoiceField(kind.values, **settings)
        case inspect.ListType(item_type=inspect.DictType(value_type=inspect.AnyType())):
            # Kubernetes objects, which are given as YAML or JSON text.
            return serializers.CharField(allow_blank=True, trim_whitespace=False, **settings)
        case inspect.ListType():
            lengths: Obj = {"min_length": kind.min_length, "max_length": kind.max_length}
            return serializers.ListField(child=_field(kind.item_type), **lengths, **settings)
        case inspect.DictType():
            return serializers.DictField(child=_field(kind.value_type), **settings)
        case inspect.StructType():
            return struct_field(kind.cls)(**settings)
    raise TypeError(f"no field stands for {kind}")


def struct_field(struct: type) -> type[serializers.Field]:
    """The question checks it, and the schema comes from its own type."""
    (schema,), components = msgspec.json.schema_components([struct], ref_template="{name}")

    field = type(f"{struct.__name__}Field", (serializers.DictField,), {})
    return extend_schema_field(_as_openapi(schema, components))(field)


def _as_openapi(part: Any, components: Obj) -> Any:
    """JSON Schema in OpenAPI 3.0's dialect, with its references written out."""
    if isinstance(part, list):
        return [_as_openapi(item, components) for item in part]
    if not isinstance(part, dict):
        return part
    if {"type": "null"} in part.get("anyOf", ()):
        (kind,) = (each for each in part["anyOf"] if each != {"type": "null"})
        return _as_openapi(kind, components) | {"nullable": True}
    part = {key: _as_openapi(value, components) for key, value in components.get(part.get("$ref", ""), part).items()}
    if "exclusiveMinimum" in part:
        part |= {"minimum": part["exclusiveMinimum"], "exclusiveMinimum": True}
    return part
