"""Saved shapes, and how many more of each fit."""

from django.db import models
from django.utils import timezone

from planner.accounts.sealed import SealedNote, SealedText
from planner.inventory.models import Cluster, Snapshot
from planner.jobs.models import Job, State

UNCOUNTED = "uncounted"


class Shape(models.Model):
    """A workload that people ask about again and again. It never changes: saving its name again replaces it."""

    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="shapes")
    name = models.CharField(max_length=100)
    description = models.CharField(max_length=300, blank=True)
    draft = SealedText(help_text="YAML: one pod, workload or claim, with the templates that it needs.")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["name", "id"]
        constraints = [models.UniqueConstraint(fields=["cluster", "name"], name="shape_once_per_cluster")]

    def __str__(self) -> str:
        return self.name


class Headroom(models.Model):
    """How many more copies of one shape fit in one snapshot."""

    snapshot = models.ForeignKey(Snapshot, models.CASCADE, related_name="headroom")
    shape = models.ForeignKey(Shape, models.CASCADE, related_name="+")
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    count = models.PositiveIntegerField(null=True, help_text="Null until it is counted, and if it could not be.")
    at_least = models.BooleanField(default=False, help_text="The count stopped at a limit or an unknown.")
    nodes = models.PositiveIntegerField(default=0, help_text="How many nodes they would use.")
    cause = SealedNote(blank=True, help_text="What stops one more.")
    problem = SealedNote(blank=True)

    class Meta:
        ordering = ["shape__name", "id"]
        constraints = [models.UniqueConstraint(fields=["snapshot", "shape"], name="headroom_once_per_snapshot")]

    def __str__(self) -> str:
        return f"{self.shape} on snapshot {self.snapshot_id}"

    @property
    def state(self) -> str:
        if self.count is not None:
            return State.SUCCEEDED
        if self.pk is None:
            return UNCOUNTED
        return self.job.state if self.job and self.job.is_active else State.FAILED

    @property
    def error(self) -> str:
        """Why there is no count."""
        if self.state != State.FAILED:
            return ""
        return self.problem or (self.job.error if self.job else "") or "The count was cancelled."
