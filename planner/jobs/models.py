"""The job row."""

from django.db import models
from django.utils import timezone

from planner.accounts.models import User
from planner.accounts.sealed import SealedNote


class State(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"


ACTIVE = [State.QUEUED, State.RUNNING]


class JobQuerySet(models.QuerySet["Job"]):
    def startable(self) -> "JobQuerySet":
        """Queued, with no unfinished job ahead in their line."""
        ahead = Job.objects.filter(state__in=ACTIVE, line=models.OuterRef("line"), pk__lt=models.OuterRef("pk"))
        return self.filter(models.Q(line="") | ~models.Exists(ahead), state=State.QUEUED)


class Job(models.Model):
    """One piece of background work. `kind` names its handler, and `subject_id` the row that it works on."""

    kind = models.CharField(max_length=50)
    subject_id = models.BigIntegerField()
    user = models.ForeignKey(User, models.SET_NULL, null=True, blank=True, related_name="+")
    key = models.CharField(max_length=300, blank=True, help_text="No two unfinished jobs share a key.")
    line = models.CharField(max_length=300, blank=True, help_text="Jobs in one line run in turn, oldest first.")
    state = models.CharField(max_length=10, choices=State.choices, default=State.QUEUED)
    progress = models.FloatField(default=0)
    progress_text = models.CharField(max_length=200, blank=True)
    error = SealedNote(blank=True)  # it may quote a draft
    attempt = models.PositiveIntegerField(default=0)
    turns = models.PositiveIntegerField(default=0, help_text="The attempts that gave way to quicker work.")
    worker = models.CharField(max_length=300, blank=True, help_text="host:pid of the latest attempt.")
    lease_expires_at = models.DateTimeField(null=True, blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    sent_at = models.DateTimeField(default=timezone.now)
    started_at = models.DateTimeField(null=True, blank=True)
    finished_at = models.DateTimeField(null=True, blank=True)

    objects = JobQuerySet.as_manager()

    class Meta:
        ordering = ["-id"]
        indexes = [models.Index(fields=["state"]), models.Index(fields=["kind", "subject_id"])]
        constraints = [
            models.UniqueConstraint(
                fields=["key"], condition=models.Q(state__in=ACTIVE) & ~models.Q(key=""), name="one_active_job_per_key"
            )
        ]

    def __str__(self) -> str:
        return f"{self.kind} {self.subject_id}"

    @property
    def is_active(self) -> bool:
        return self.state in ACTIVE

    @property
    def percent(self) -> int:
        return round(self.progress * 100)

    @property
    def seconds(self) -> float | None:
        """How long the last attempt took, once it has ended."""
        return (self.finished_at - self.started_at).total_seconds() if self.finished_at and self.started_at else None
