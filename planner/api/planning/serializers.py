"""The REST shapes of saved shapes and their headroom."""

from rest_framework import serializers

from planner.api.scenarios.serializers import StoredDraft, TakenOut
from planner.jobs.models import State
from planner.scenarios.models import UNCOUNTED, Shape


class ShapeSerializer(serializers.ModelSerializer):
    draft = StoredDraft(help_text="One pod, workload or claim, with its templates.")
    taken_out = TakenOut()

    class Meta:
        model = Shape
        fields = ["id", "name", "description", "draft", "taken_out", "created_at"]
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
