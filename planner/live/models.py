"""A cluster's source. Its history of imports is its jobs."""

from django.db import models
from django.urls import reverse

from planner.inventory.models import Cluster, Snapshot
from planner.jobs.models import Job

IMPORT, THIN = "live-import", "thin-history"


class Source(models.Model):
    """How to reach a cluster, when to read it, and how long to keep what was read."""

    class Method(models.TextChoices):
        TOKEN = "token", "Address and token"
        KUBECONFIG = "kubeconfig", "Uploaded kubeconfig"
        SERVICE_ACCOUNT = "service-account", "This pod's service account"
        MOUNTED = "mounted", "Mounted kubeconfig"

    cluster = models.OneToOneField(Cluster, on_delete=models.CASCADE, related_name="source")
    method = models.CharField(max_length=16, choices=Method, default=Method.TOKEN)
    server = models.CharField(max_length=500, blank=True, help_text="The API server's address.")
    credentials = models.BinaryField(default=b"", help_text="An encrypted Endpoint.")
    mounted_file = models.CharField(max_length=255, blank=True, help_text="A file in the server's kubeconfig folder.")
    context = models.CharField(max_length=500, blank=True, help_text="Empty for the kubeconfig's current context.")
    kubelet_configs = models.BooleanField(default=True, help_text="Read kubelet configuration where RBAC allows.")

    schedule = models.CharField(
        max_length=100,
        blank=True,
        help_text="An interval such as 15m, 1h or 1d, or a cron line in UTC. Empty for none.",
    )
    next_run_at = models.DateTimeField(null=True, blank=True, db_index=True)

    keep_all_days = models.PositiveIntegerField(default=2, help_text="Keep every snapshot for this many days.")
    keep_daily_days = models.PositiveIntegerField(default=30, help_text="Then one a day, up to this age in days.")
    keep_weekly_days = models.PositiveIntegerField(default=365, help_text="Then one a week, up to this age in days.")

    class Meta:
        ordering = ["cluster__name"]

    def __str__(self) -> str:
        return f"source of {self.cluster.name}"

    def get_absolute_url(self) -> str:
        return reverse("source", args=[self.cluster.name])

    def imports(self) -> models.QuerySet[Job]:
        """Newest first, each with the `snapshot_id` that it made, if that is still kept."""
        made = Snapshot.objects.filter(job=models.OuterRef("pk")).values("pk")[:1]
        return Job.objects.filter(kind=IMPORT, subject_id=self.pk).annotate(snapshot_id=models.Subquery(made))

    @property
    def last_import(self) -> Job | None:
        return self.imports().first()
