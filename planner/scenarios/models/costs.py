"""What a cluster's nodes cost, and who has held its GPUs."""

from django.db import models

from planner.accounts.sealed import SealedText
from planner.inventory.models import Cluster


class SavedPrices(models.Model):
    """What a cluster's nodes cost."""

    cluster = models.OneToOneField(Cluster, models.CASCADE, related_name="+")
    text = SealedText(help_text="A PriceList, as JSON.")

    def __str__(self) -> str:
        return f"the prices of {self.cluster}"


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
