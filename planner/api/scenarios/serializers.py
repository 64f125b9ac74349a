"""The REST shapes of scenarios, runs and validation."""

from typing import Any

from rest_framework import serializers

from planner.accounts.access import user_of
from planner.accounts.crypto import DecryptionError
from planner.api.common import JOB_FIELDS, JobFields
from planner.api.inputs import Strict, fields_for
from planner.inventory.models import Snapshot
from planner.questions.inputs import EVERY_OPTION, option_inputs
from planner.scenarios.credentials import taken_out
from planner.scenarios.models import SIMULATE, SIMULATIONS, Run, Scenario, VerdictChange
from planner.scenarios.reading import draft_for


def reference(queryset: Any, **settings: Any) -> serializers.PrimaryKeyRelatedField:
    """An id, refused before the query if no database could hold it."""
    identifier = serializers.IntegerField(min_value=1, max_value=2**63 - 1)
    return serializers.PrimaryKeyRelatedField(queryset=queryset, pk_field=identifier, **settings)


def yaml_text(**settings: Any) -> serializers.CharField:
    return serializers.CharField(trim_whitespace=False, allow_blank=True, **settings)


class StoredDraft(serializers.CharField):
    """Whole for planners; see `draft_for`. Null if it cannot be decrypted."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(trim_whitespace=False, **settings)

    def get_attribute(self, instance: Any) -> str | None:
        try:
            return draft_for(user_of(self.context["request"]), instance.draft)
        except DecryptionError:
            return None


class StoredParams(serializers.DictField):
    def get_attribute(self, instance: Any) -> Any:
        try:
            return instance.params
        except DecryptionError:
            return None


class StoredOptions(serializers.DictField):
    def get_attribute(self, instance: Any) -> Any:
        try:
            return {name: True if name == "base" else value for name, value in instance.options.items()}
        except DecryptionError:
            return None


class TakenOut(serializers.ListField):
    def __init__(self) -> None:
        remark = "The Secrets and ConfigMaps whose data was taken out of the draft before it was stored."
        super().__init__(child=serializers.CharField(), read_only=True, help_text=remark)

    def get_attribute(self, instance: Any) -> list[str]:
        try:
            return taken_out(instance.draft)
        except DecryptionError:
            return []


class ScenarioSerializer(serializers.ModelSerializer):
    snapshot = reference(Snapshot.objects.brief())
    draft = StoredDraft(required=False, allow_blank=True, help_text="YAML or JSON. Empty explains the pending pods.")
    taken_out = TakenOut()
    owner = serializers.CharField(read_only=True, allow_null=True)
    cluster = serializers.CharField(source="snapshot.cluster.name", read_only=True)
    webhook_host = serializers.CharField(read_only=True, help_text="The full address is never returned.")
    last_run = serializers.IntegerField(read_only=True, allow_null=True)
    last_verdict = serializers.CharField(read_only=True, allow_null=True)

    class Meta:
        model = Scenario
        fields = [
            *("id", "name", "description", "snapshot", "cluster", "draft", "revision", "watched", "webhook_host"),
            *("taken_out", "owner", "from_plan", "last_run", "last_verdict", "created_at", "updated_at"),
        ]
        read_only_fields = ["revision", "from_plan", "created_at", "updated_at"]


class ScenarioEditSerializer(ScenarioSerializer):
    revision = serializers.IntegerField(help_text="The revision that this edit started from. An old one gives 409.")

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if "revision" not in attrs and attrs.keys() - {"watched"}:
            raise serializers.ValidationError({"revision": "Give the revision that this edit started from."})
        return attrs


class DuplicateSerializer(serializers.Serializer):
    name = serializers.CharField(max_length=200, required=False)


class WebhookSerializer(serializers.Serializer):
    url = serializers.CharField(max_length=2000, write_only=True)


class RunSerializer(JobFields, serializers.ModelSerializer):
    options = StoredOptions(allow_null=True, help_text="Those that differ from their defaults. A base shows as true.")
    params = StoredParams(read_only=True)
    taken_out = TakenOut()

    class Meta:
        model = Run
        fields = [
            *("id", "scenario", "snapshot", "question", "params", "options", "variant", "automatic"),
            *JOB_FIELDS,
            *("verdict", "summary", "taken_out", "engine_version", "created_at"),
        ]


class RerunSerializer(serializers.Serializer):
    snapshot = reference(Snapshot.objects.brief(), required=False, help_text="By default the cluster's newest.")


class StartRunSerializer(Strict):
    """Also takes each of the engine's options, with underscores or as the command line spells it."""

    scenario = reference(Scenario.objects.all())
    snapshot = reference(Snapshot.objects.brief(), required=False, help_text="By default the scenario's.")
    question = serializers.CharField(
        required=False, help_text="By default `simulate`, or the scenario's loss or upgrade."
    )
    params = serializers.DictField(required=False, help_text="For questions other than simulate.")

    def get_fields(self) -> dict[str, serializers.Field]:
        return super().get_fields() | fields_for(option_inputs(EVERY_OPTION))

    def to_internal_value(self, data: Any) -> Any:
        return super().to_internal_value({name.replace("-", "_"): data[name] for name in data})

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        """Without its loss or upgrade, its namespace or its base, a scenario's draft would be another change."""
        scenario = attrs["scenario"]
        if "question" not in attrs:
            own = scenario.question in SIMULATIONS
            attrs = {
                "question": scenario.question if own else SIMULATE,
                "params": scenario.params if own else {},
            } | attrs
        return {name: value for name, value in scenario.options.items() if name in ("namespace", "base")} | attrs


class VerdictChangeSerializer(serializers.ModelSerializer):
    class Meta:
        model = VerdictChange
        fields = [
            *("id", "scenario", "run", "previous_run", "verdict", "previous_verdict", "summary", "created_at"),
            *("delivery", "attempts", "delivery_error"),
        ]
