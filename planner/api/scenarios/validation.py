"""POST /api/v1/validate/."""

from typing import Any

import msgspec
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from planner.api.common import validated
from planner.api.scenarios.serializers import reference, yaml_text
from planner.inventory.models import Snapshot
from planner.kube import versions
from planner.kube.errors import InputError
from planner.scenarios import checking
from planner.sources.files import draft_objects, parse_draft
from planner.sources.validating import validate_documents


class ValidateSerializer(serializers.Serializer):
    draft = yaml_text(help_text="The objects, as YAML or JSON text.")
    old = yaml_text(required=False, help_text="The stored objects. One with a namesake here is an update of it.")
    subresource = serializers.ChoiceField(["status"], required=False, allow_blank=True, help_text="Needs `old`.")
    namespace = serializers.CharField(default="default", help_text="For objects that name none.")
    kube_version = serializers.CharField(required=False, allow_blank=True, help_text="Such as 1.34.")
    snapshot = reference(
        Snapshot.objects.ready(), required=False, help_text="Check the draft as a run on this snapshot would."
    )

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if attrs.get("subresource") and not attrs.get("old"):
            raise serializers.ValidationError({"subresource": "This needs `old`."})
        if attrs.get("snapshot") and attrs.get("old"):
            raise serializers.ValidationError({"old": "Give `old` or `snapshot`, whose objects are the old ones."})
        return attrs


class ValidationProblemSerializer(serializers.Serializer):
    def get_fields(self) -> dict[str, serializers.Field]:
        texts = {
            name: serializers.CharField(allow_blank=True) for name in ("field", "reason", "message", "object", "source")
        }
        return {**texts, "line": serializers.IntegerField(allow_null=True)}


class ValidationVerdictSerializer(serializers.Serializer):
    def get_fields(self) -> dict[str, serializers.Field]:
        return {
            "valid": serializers.BooleanField(),
            "errors": ValidationProblemSerializer(many=True),
            "warnings": ValidationProblemSerializer(many=True),
            "objects": serializers.IntegerField(),
        }


class ValidateView(APIView):
    role = write_role = "viewer"

    @extend_schema(request=ValidateSerializer, responses=ValidationVerdictSerializer)
    def post(self, request: Request) -> Response:
        """Check objects as the API server would, and list every error. Invalid objects still answer 200."""
        given = validated(ValidateSerializer, request)
        version = versions.parse_version(given["kube_version"]) if given.get("kube_version") else None
        if snapshot := given.get("snapshot"):
            return Response(msgspec.to_builtins(checking.check(given["draft"], snapshot, version)))
        if not (documents := parse_draft(given["draft"])):
            raise InputError("holds no Kubernetes objects", source="draft")
        stored = draft_objects(given.get("old", ""), "old")
        verdict = validate_documents(documents, stored, version, given.get("subresource", ""), given["namespace"])
        return Response(msgspec.to_builtins(verdict))
