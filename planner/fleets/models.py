"""The fit of a run's workload on one candidate cluster."""

from django.db import models

from planner.accounts.sealed import SealedJSON
from planner.inventory.models import Snapshot
from planner.jobs.models import Job
from planner.scenarios.models import Run


class Fit(models.Model):
    """Each has a job of its own, so that the workers share a large fleet. A cluster with no snapshot has no row."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="fits")
    cluster = models.CharField(max_length=253, help_text="The ManagedCluster's name.")
    snapshot = models.ForeignKey(Snapshot, models.SET_NULL, null=True, related_name="+")
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    result = SealedJSON(null=True, blank=True, help_text="A ClusterFit.")

    run_id: int
    snapshot_id: int | None

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "cluster"], name="fit_once_per_cluster")]

    def __str__(self) -> str:
        return f"run {self.run_id} on {self.cluster}"
