"""A saved draft, and what is asked of it."""

from urllib.parse import urlsplit

from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone

from planner.accounts import crypto
from planner.accounts.sealed import UNREADABLE, SealedJSON, SealedText
from planner.inventory.models import Snapshot

SIMULATE, LOSE = "simulate", "lose"


def user_reference() -> models.ForeignKey:
    return models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True, related_name="+")


class Scenario(models.Model):
    """A saved draft on a snapshot."""

    name = models.CharField(max_length=200)
    description = models.TextField(blank=True)
    snapshot = models.ForeignKey(Snapshot, models.PROTECT, related_name="scenarios")
    draft = SealedText(blank=True, help_text="YAML. An empty draft explains the snapshot's pending pods.")
    question = models.CharField(max_length=50, default=SIMULATE, help_text="What the editor and the watch ask.")
    params = SealedJSON(default=dict, blank=True)
    options = SealedJSON(default=dict, blank=True)
    from_plan = models.BooleanField(default=False, help_text="Made to hold a question, and not edited since.")
    revision = models.PositiveIntegerField(default=1, help_text="Rises with each edit.")
    watched = models.BooleanField(default=False, help_text="Rerun on each new snapshot of the cluster.")
    watched_through = models.BigIntegerField(default=0, help_text="The last snapshot that the watch has dealt with.")
    webhook = models.BinaryField(default=b"", help_text="Encrypted, since such addresses often hold a secret.")
    owner = user_reference()
    updated_by = user_reference()
    created_at = models.DateTimeField(default=timezone.now)
    updated_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-updated_at", "-id"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("scenario", args=[self.pk])

    @property
    def webhook_url(self) -> str:
        return crypto.decrypt(bytes(self.webhook)).decode() if self.webhook else ""

    @property
    def webhook_host(self) -> str:
        """All of the address that is ever shown."""
        try:
            return urlsplit(self.webhook_url).netloc
        except crypto.DecryptionError:
            return UNREADABLE
