"""A question asked once, its result, and the parts of its work."""

from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

import msgspec
import zstandard
from django.db import models
from django.urls import reverse
from django.utils import timezone

from planner.accounts.sealed import SealedBytes, SealedJSON, SealedNote, SealedText
from planner.inventory.models import Snapshot
from planner.jobs.models import Job, State
from planner.scenarios.models.scenarios import LOSE, SIMULATE, Scenario, user_reference

if TYPE_CHECKING:
    from planner.engine.results import Answer

SIMULATIONS = (SIMULATE, LOSE, "upgrade")  # the questions whose result is an Answer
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
    created_by = user_reference()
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
