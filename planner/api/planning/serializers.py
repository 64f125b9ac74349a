"""The REST shapes of capacity questions, saved shapes and their headroom."""

from typing import Any

import msgspec
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from planner.jobs.models import State
from planner.kube.workloads import MAX_PODS
from planner.questions.hardware import Hardware
from planner.scenarios.models import UNCOUNTED, Shape


def _inlined(schema: Any, components: dict[str, Any]) -> Any:
    if isinstance(schema, dict):
        schema = components[schema["$ref"]] if "$ref" in schema else schema
        return {key: _inlined(value, components) for key, value in schema.items()}
    return [_inlined(item, components) for item in schema] if isinstance(schema, list) else schema


_hardware, _components = msgspec.json.schema_components([Hardware], ref_template="{name}")


@extend_schema_field(_inlined(_hardware[0], _components))
class HardwareField(serializers.DictField):
    """The engine checks it, and the schema comes from the engine's own type."""


def _text(help_text: str, **settings: Any) -> serializers.CharField:
    settings = {"required": False, "max_length": 600, **settings}
    return serializers.CharField(help_text=help_text, **settings)


def _names(help_text: str) -> serializers.ListField:
    return serializers.ListField(child=_text(""), required=False, max_length=10_000, help_text=help_text)


def _labels(help_text: str) -> serializers.DictField:
    return serializers.DictField(child=_text("", allow_blank=True), required=False, help_text=help_text)


class Strict(serializers.Serializer):
    def to_internal_value(self, data: Any) -> Any:
        # A misspelt field that was ignored would give a confident answer to another question.
        if isinstance(data, dict) and (unknown := data.keys() - self.fields.keys()):
            problem = f"Not a field. Use: {', '.join(self.fields)}."
            raise serializers.ValidationError({name: [problem] for name in sorted(unknown)})
        return super().to_internal_value(data)


class QuestionSerializer(Strict):
    draft = _text("YAML or JSON, applied first.", max_length=None, allow_blank=True, trim_whitespace=False)
    topology_aware = serializers.BooleanField(required=False, help_text="Skip nodes whose kubelet would refuse.")


class AboutWorkloadSerializer(QuestionSerializer):
    shape = _text("In place of a draft: the name of one of the cluster's saved shapes.")
    workload = _text('In place of a draft: one more pod of "Deployment shop/web", or of a pending "Pod shop/web-0".')
    copies = serializers.IntegerField(default=1, min_value=1, max_value=MAX_PODS, help_text="How many are wanted.")

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if len(attrs.keys() & {"draft", "shape", "workload"}) > 1:
            raise serializers.ValidationError("Give only one of draft, shape and workload.")
        return attrs


class FitSerializer(AboutWorkloadSerializer):
    within = _text("A node label. Counts whole sets of `copies`, each inside one of its values.")
    limit = serializers.IntegerField(required=False, min_value=1, max_value=MAX_PODS, help_text="Stop at these pods.")


class DomainsSerializer(AboutWorkloadSerializer):
    def get_fields(self) -> dict[str, serializers.Field]:
        # Every field has an attribute called label, so this one cannot be declared.
        return super().get_fields() | {"label": _text("The node label.", required=True, max_length=317)}


class CandidateSerializer(Strict):
    like = _text("A node to copy.")
    hardware = HardwareField(required=False)
    price = serializers.FloatField(required=False, help_text="Of one node. Price every candidate, or none.")


class SizeSerializer(AboutWorkloadSerializer):
    within = _text("A node label. Each workload is placed whole, inside one of its values.")
    candidates = serializers.ListField(child=CandidateSerializer(), min_length=1, max_length=8)


class LoseSerializer(Strict):
    nodes = _names("Nodes, by name.")
    pools = _names("Every node of these pools.")
    zones = _names("Every node of these zones.")
    selector = _labels("The nodes with all of these labels.")
    devices = _names("DRA devices that fail, each as NODE/DEVICE.")
    drain = serializers.BooleanField(default=False, help_text="Drain rather than remove, so that budgets apply.")

    def validate_devices(self, devices: list[str]) -> list[str]:
        if not all(all(device.partition("/")) for device in devices):
            raise serializers.ValidationError("Write each as NODE/DEVICE.")
        return devices

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if not any(value for name, value in attrs.items() if name != "drain"):
            raise serializers.ValidationError("Say what is lost: nodes, pools, zones, selector or devices.")
        return attrs


class SweepSerializer(QuestionSerializer):
    mode = serializers.ChoiceField(["remove", "drain"], default="remove")
    pool = _text("Try only the nodes of this pool.")
    selector = _labels("Try only the nodes with these labels.")

    def get_fields(self) -> dict[str, serializers.Field]:
        return super().get_fields() | {"label": _text("Lose each value of this label. Default: each node.")}


class ShapeSerializer(serializers.ModelSerializer):
    draft = serializers.CharField(trim_whitespace=False, help_text="One pod, workload or claim, with its templates.")

    class Meta:
        model = Shape
        fields = ["id", "name", "description", "draft", "created_at"]
        read_only_fields = ["created_at"]


class HeadroomSerializer(serializers.Serializer):
    shape = serializers.IntegerField(source="shape_id")
    name = serializers.CharField(source="shape.name")
    state = serializers.ChoiceField([*State.values, UNCOUNTED])
    count = serializers.IntegerField(allow_null=True, help_text="How many more copies fit. Null until it succeeds.")
    at_least = serializers.BooleanField(help_text="The count stopped at its limit, or at a pod that cannot be judged.")
    nodes = serializers.IntegerField(help_text="How many nodes they would use.")
    cause = serializers.CharField(help_text="What stops one more.")
    error = serializers.CharField(help_text="Why it failed; otherwise empty.")
