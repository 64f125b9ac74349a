"""What the watch has to tell."""

from django.db import models
from django.utils import timezone

from planner.accounts.sealed import SealedNote
from planner.scenarios.models.runs import Run
from planner.scenarios.models.scenarios import Scenario

FAILED = "failed"  # in place of a verdict, where the watch could not get one


class VerdictChange(models.Model):
    """A watched scenario's answer changed on a newer snapshot, or its rerun began or ceased to fail."""

    class Delivery(models.TextChoices):
        NONE = "none"
        PENDING = "pending"
        DELIVERED = "delivered"
        FAILED = "failed"

    scenario = models.ForeignKey(Scenario, models.CASCADE, related_name="changes")
    run = models.ForeignKey(Run, models.SET_NULL, null=True, related_name="+")
    previous_run = models.ForeignKey(Run, models.SET_NULL, null=True, related_name="+")
    verdict = models.CharField(max_length=20)
    previous_verdict = models.CharField(max_length=20)
    summary = SealedNote()
    created_at = models.DateTimeField(default=timezone.now)

    delivery = models.CharField(max_length=10, choices=Delivery, default=Delivery.NONE, db_index=True)
    attempts = models.PositiveSmallIntegerField(default=0)
    next_attempt_at = models.DateTimeField(default=timezone.now)
    delivery_error = models.TextField(blank=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"{self.scenario.name}: {self.previous_verdict} to {self.verdict}"
