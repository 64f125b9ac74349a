"""REST routes for users, tokens and the audit list, all for admins, and the schema."""

from django.db.models import QuerySet
from drf_spectacular.renderers import OpenApiJsonRenderer, OpenApiJsonRenderer2, OpenApiYamlRenderer2
from drf_spectacular.utils import OpenApiParameter, extend_schema, extend_schema_view
from drf_spectacular.views import SpectacularAPIView
from rest_framework import generics, mixins, status, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import BaseSerializer

from planner.accounts import audit, signin, tokens, users
from planner.accounts.access import user_of
from planner.accounts.models import AuditEntry, Token, User
from planner.accounts.rest import HasRole
from planner.api.accounts import serializers
from planner.api.common import validated
from planner.server.hosts import public_url


class UserViewSet(viewsets.ModelViewSet):
    """The people who can sign in."""

    role = "admin"
    queryset = users.people()
    lookup_value_converter = "int"
    http_method_names = ["get", "post", "patch", "delete", "head", "options"]

    def get_serializer_class(self) -> type[BaseSerializer]:
        return serializers.UserChangeSerializer if self.action == "partial_update" else serializers.UserSerializer

    def perform_create(self, serializer: BaseSerializer) -> None:
        serializer.instance = users.create(**{"role": "viewer", **serializer.validated_data}, by=user_of(self.request))

    def perform_update(self, serializer: BaseSerializer) -> None:
        assert serializer.instance
        users.update(serializer.instance, **serializer.validated_data, by=user_of(self.request))

    def perform_destroy(self, instance: User) -> None:
        users.delete(instance, by=user_of(self.request))

    @extend_schema(request=None, responses={201: serializers.SignInLinkSerializer})
    @action(detail=True, methods=["post"], url_path="sign-in-link")
    def sign_in_link(self, request: Request, pk: int) -> Response:
        """Make a link that signs this user in once. It ends their earlier links and their sessions."""
        path = signin.make_link(self.get_object(), user_of(request))
        return Response({"url": public_url(request, path)}, status.HTTP_201_CREATED)


class TokenViewSet(mixins.DestroyModelMixin, viewsets.ReadOnlyModelViewSet):
    """Bearer tokens. Deleting one revokes it, and it stays in the list."""

    role = "admin"
    queryset = Token.objects.select_related("user", "made_by__identity")
    lookup_value_converter = "int"
    serializer_class = serializers.TokenSerializer

    @extend_schema(request=serializers.NewTokenSerializer, responses={201: serializers.NewTokenSerializer})
    def create(self, request: Request) -> Response:
        """Make a token for a program. It acts under its own name."""
        given = validated(serializers.NewTokenSerializer, request)
        token, secret = tokens.create(**given, by=user_of(request))
        body = serializers.NewTokenSerializer(token, context={"secret": secret}).data
        return Response(body, status.HTTP_201_CREATED, headers={"Cache-Control": "no-store"})

    def perform_destroy(self, instance: Token) -> None:
        tokens.revoke(instance, user_of(self.request))


@extend_schema_view(get=extend_schema(parameters=[OpenApiParameter("q", description="Words to look for.")]))
class AuditView(generics.ListAPIView):
    """Who changed what, newest first."""

    role = "admin"
    serializer_class = serializers.AuditEntrySerializer

    def get_queryset(self) -> QuerySet[AuditEntry]:
        return audit.search(self.request.query_params.get("q", ""))


class SchemaView(SpectacularAPIView):
    role = "viewer"
    permission_classes = [HasRole]
    renderer_classes = [OpenApiJsonRenderer2, OpenApiJsonRenderer, OpenApiYamlRenderer2]
