"""Users, tokens and audit entries as JSON."""

from rest_framework import serializers

from planner.accounts import tokens
from planner.accounts.models import AuditEntry, Token, User


class UserSerializer(serializers.ModelSerializer):
    password = serializers.CharField(write_only=True, required=False, max_length=1000, trim_whitespace=False)

    class Meta:
        model = User
        fields = ["id", "username", "role", "is_active", "password", "created_at", "last_login"]
        read_only_fields = ["last_login"]


class UserChangeSerializer(UserSerializer):
    class Meta(UserSerializer.Meta):
        read_only_fields = ["username", "last_login"]


class SignInLinkSerializer(serializers.Serializer):
    url = serializers.URLField(help_text="Works once, within 24 hours.")


class TokenSerializer(serializers.ModelSerializer):
    user = serializers.CharField(source="user.username", read_only=True)
    status = serializers.ChoiceField(["active", "expired", "revoked", "suspended"], read_only=True)
    made_by = serializers.CharField(source="made_by.username", read_only=True, allow_null=True)

    class Meta:
        model = Token
        fields = [
            *("id", "name", "role", "cluster", "user", "made_by", "hint", "status"),
            *("created_at", "expires_at", "last_used_at"),
        ]
        read_only_fields = ["hint", "expires_at", "last_used_at"]


class NewTokenSerializer(TokenSerializer):
    days = serializers.IntegerField(
        write_only=True, min_value=1, max_value=tokens.MAX_DAYS, default=tokens.DEFAULT_DAYS
    )
    token = serializers.SerializerMethodField(help_text="Shown only in this answer.")

    class Meta(TokenSerializer.Meta):
        fields = [*TokenSerializer.Meta.fields, "days", "token"]

    def get_token(self, _: Token) -> str:
        return self.context["secret"]


class AuditEntrySerializer(serializers.ModelSerializer):
    class Meta:
        model = AuditEntry
        fields = ["id", "at", "actor", "action", "subject", "detail"]
