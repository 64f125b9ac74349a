"""Scenarios, their runs, the verdict changes of watched ones, and saved shapes with their counts."""

from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

import msgspec
import zstandard
from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone

from planner.accounts import crypto
from planner.accounts.sealed import UNREADABLE, SealedBytes, SealedJSON, SealedNote, SealedText
from planner.inventory.models import Cluster, Snapshot
from planner.jobs.models import Job, State

if TYPE_CHECKING:
    from planner.engine.results import Answer

SIMULATE, LOSE = "simulate", "lose"
SIMULATIONS = (SIMULATE, LOSE, "upgrade")  # the questions whose result is an Answer
UNCOUNTED = "uncounted"
FAILED = "failed"  # in place of a verdict, where the watch could not get one
_ASKED = ("question", "options", "params", "draft")
_LARGEST_KEPT_ANSWER = 16 * 2**20


def _decode_answer(packed: bytes) -> "Answer":
    # Every Django process loads this module, and only some need the engine.
    from planner.engine.results import Answer
    from planner.sources.files import gc_paused

    with gc_paused():
        return msgspec.json.decode(zstandard.decompress(packed), type=Answer)


# Paging through 10,000 pods would otherwise decode them all for each page and each drawing.
_kept_answer = lru_cache(maxsize=4)(_decode_answer)


def _user_reference() -> models.ForeignKey:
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
    owner = _user_reference()
    updated_by = _user_reference()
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


class RunQuerySet(models.QuerySet["Run"]):
    def listed(self) -> "RunQuerySet":
        """Without the runs that only add detail to another, and those that nobody saved."""
        return self.filter(detail_of=None).exclude(scenario=None)

    def succeeded(self) -> "RunQuerySet":
        return self.filter(job__state=State.SUCCEEDED)


def protect_if_saved(collector: Any, field: Any, runs: Any, using: str) -> None:
    """A run that nobody saved goes with its snapshot."""
    saved: Any = [run for run in runs if run.scenario_id]
    if saved:
        models.PROTECT(collector, field, saved, using)
    models.CASCADE(collector, field, runs, using)


class Run(models.Model):
    """One question asked once. It keeps its own snapshot, draft and options, whatever becomes of the scenario."""

    scenario = models.ForeignKey(Scenario, models.CASCADE, null=True, related_name="runs")  # see unsaved.py
    name = SealedNote(blank=True, help_text="Of a run with no scenario.")
    snapshot = models.ForeignKey(Snapshot, protect_if_saved, related_name="runs")
    job = models.ForeignKey(Job, models.PROTECT, null=True, related_name="+")  # null only while it is being created
    draft = SealedText(blank=True)
    question = models.CharField(max_length=50, default=SIMULATE)
    params = SealedJSON(default=dict, blank=True)
    options = SealedJSON(default=dict, blank=True, help_text="Those that differ from their defaults.")
    detail_of = models.ForeignKey("self", models.CASCADE, null=True, blank=True, related_name="details")
    variant = models.CharField(max_length=40, blank=True, help_text="Set where the draft is a variation, to compare.")
    automatic = models.BooleanField(default=False, help_text="Started by the watch.")
    created_by = _user_reference()
    created_at = models.DateTimeField(default=timezone.now)

    engine_version = models.CharField(max_length=40, blank=True)
    verdict = models.CharField(max_length=20, blank=True)
    verdict_words = models.CharField(max_length=40, blank=True, help_text="Where the question's own are not apt.")
    summary = SealedNote(blank=True)
    wrong_param = models.CharField(max_length=50, blank=True, help_text="The parameter that it failed on.")

    objects = RunQuerySet.as_manager()

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"run {self.pk} of {self.title}"

    def get_absolute_url(self) -> str:
        return reverse("run", args=[self.pk])

    @property
    def title(self) -> str:
        return self.scenario.name if self.scenario else self.name

    @property
    def state(self) -> str:
        return self.job.state if self.job else State.QUEUED

    @property
    def succeeded(self) -> bool:
        return self.state == State.SUCCEEDED

    @property
    def has_answer(self) -> bool:
        """Whether `answer` can be read."""
        return self.succeeded and self.question in SIMULATIONS

    @property
    def is_current(self) -> bool:
        """Whether it asks what its scenario asks now, of the same draft."""
        same = self.scenario is not None and all(getattr(self, name) == getattr(self.scenario, name) for name in _ASKED)
        return same and not self.variant and not self.detail_of_id

    def _packed(self) -> bytes:
        return bytes(Result.objects.only("data").get(run=self).data)

    @cached_property
    def result_json(self) -> bytes:
        """A succeeded run's result, as the command line prints it."""
        return zstandard.decompress(self._packed())

    @cached_property
    def result(self) -> dict[str, Any]:
        return msgspec.json.decode(self.result_json)

    @cached_property
    def answer(self) -> "Answer":
        """Shared with other requests of this process, so never change it."""
        packed = self._packed()
        small = zstandard.frame_content_size(packed) < _LARGEST_KEPT_ANSWER
        return _kept_answer(packed) if small else _decode_answer(packed)

    @property
    def resource_claims(self) -> list[dict[str, Any]]:
        return msgspec.json.decode(zstandard.decompress(Result.objects.only("claims").get(run=self).claims))


class Result(models.Model):
    """A run's compressed JSON, kept apart so that lists of runs do not read it."""

    run = models.OneToOneField(Run, models.CASCADE, primary_key=True, related_name="+")
    data = SealedBytes()
    claims = SealedBytes(help_text="The ResourceClaims as the scheduler would write them.")

    def __str__(self) -> str:
        return f"result of run {self.run_id}"


class Part(models.Model):
    """An independent part of a run's work, which a worker has taken. It is kept only while the run goes on."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="+")
    number = models.PositiveIntegerField()
    result = SealedBytes(help_text="Empty until a helping worker has done it.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "number"], name="one_taker_per_part")]

    def __str__(self) -> str:
        return f"part {self.number} of run {self.run_id}"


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


class SavedPrices(models.Model):
    """What a cluster's nodes cost."""

    cluster = models.OneToOneField(Cluster, models.CASCADE, related_name="+")
    text = SealedText(help_text="A PriceList, as JSON.")

    def __str__(self) -> str:
        return f"the prices of {self.cluster}"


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


class FormValues(models.Model):
    """What the Plan page held when it started a run, so that the next question can start from there."""

    run = models.OneToOneField(Run, models.CASCADE, primary_key=True, related_name="+")
    values = SealedJSON()

    def __str__(self) -> str:
        return f"form of run {self.run_id}"


class Submission(models.Model):
    """A form that has been acted on, so that a double click or a reload does not act again."""

    digest = models.CharField(max_length=64, primary_key=True)
    location = models.TextField(blank=True, help_text="Where its answer led.")
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.digest


class UsageSample(models.Model):
    """Who held a cluster's GPUs at one moment. It outlives its snapshot, and an hour has at most one."""

    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="+")
    hour = models.DateTimeField()
    taken_at = models.DateTimeField()
    data = models.BinaryField(help_text="Compressed JSON. Empty where the import could not read what is in use.")

    class Meta:
        ordering = ["hour"]
        constraints = [models.UniqueConstraint(fields=["cluster", "hour"], name="one_usage_sample_an_hour")]

    def __str__(self) -> str:
        return f"usage of cluster {self.cluster_id} at {self.taken_at}"
