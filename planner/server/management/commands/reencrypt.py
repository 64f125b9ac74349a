"""`stowplan manage reencrypt`: after it, the earlier secret keys are no longer needed."""

from collections.abc import Iterator
from typing import Any

from django.apps import apps
from django.core.management.base import BaseCommand, CommandError
from django.db import transaction

from planner.accounts import crypto
from planner.accounts.sealed import UNREADABLE, Locked, Sealed
from planner.live.models import Source
from planner.scenarios.models import Scenario

# These hold what `crypto.encrypt` gave, and their models decrypt them.
_OPAQUE = [(Source, "credentials"), (Scenario, "webhook")]


class Command(BaseCommand):
    help = "Encrypt everything stored with the current secret key. The server may be running."

    def handle(self, *args: Any, **options: Any) -> None:
        outcomes = [
            _reencrypt(model, pk, name)
            for model, name in (*_sealed_fields(), *_OPAQUE)
            for pk in list(model._default_manager.values_list("pk", flat=True))
        ]
        if unreadable := outcomes.count(False):
            raise CommandError(f"{unreadable:,} values need a key that is not in STOWPLAN_OLD_SECRET_KEYS.")
        self.stdout.write("Everything is encrypted with the current key. STOWPLAN_OLD_SECRET_KEYS can go.")


def _sealed_fields() -> Iterator[tuple[Any, str]]:
    for model in apps.get_models():
        yield from ((model, field.name) for field in model._meta.fields if isinstance(field, Sealed))


@transaction.atomic
def _reencrypt(model: Any, pk: object, name: str) -> bool:
    """False if no key opens it, and then it stays as it is."""
    row = model._default_manager.filter(pk=pk).order_by()
    for value in row.select_for_update().values_list(name, flat=True):
        if isinstance(value, Locked) or value == UNREADABLE:
            return False
        try:
            opaque = value and (model, name) in _OPAQUE
            row.update(**{name: crypto.encrypt(crypto.decrypt(value)) if opaque else value})
        except crypto.DecryptionError:
            return False
    return True
