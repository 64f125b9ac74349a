"""Read each token's maker from the audit list, and end the links and sessions that should have ended."""

from typing import Any

from django.db import migrations
from django.db.models import Exists, OuterRef, Q


def find_makers(apps: Any, schema_editor: Any) -> None:
    users, tokens, entries = (apps.get_model("accounts", name).objects for name in ("User", "Token", "AuditEntry"))
    for token in tokens.select_related("user").order_by("id"):
        maker = token.user
        if maker.is_service:
            entry = entries.filter(action="created token", subject=token.name, at__gte=token.created_at).last()
            maker = entry and users.filter(username=entry.actor, created_at__lte=token.created_at).first()
        if maker and maker.is_service:
            parent = tokens.filter(user=maker, role="admin", id__lt=token.id).first()
            maker = parent and parent.made_by
        tokens.filter(pk=token.pk).update(made_by=maker)


def end_leftovers(apps: Any, schema_editor: Any) -> None:
    links = apps.get_model("accounts", "SignInLink").objects
    replaced = Exists(links.filter(user=OuterRef("user"), id__gt=OuterRef("id")))
    links.filter(replaced | Q(user__is_active=False) | Q(user__role="admin")).delete()  # an admin's may be in a log
    apps.get_model("accounts", "User").objects.filter(is_active=False).update(session_epoch=1)


class Migration(migrations.Migration):
    dependencies = [("accounts", "0002_makers_and_sessions")]

    operations = [migrations.RunPython(step, migrations.RunPython.noop) for step in (find_makers, end_leftovers)]
