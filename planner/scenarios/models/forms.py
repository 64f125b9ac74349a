"""What pages remember of the forms that were sent."""

from django.db import models

from planner.accounts.sealed import SealedJSON
from planner.scenarios.models.runs import Run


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
