"""Loading the sample fleet."""

from django.db import IntegrityError, transaction
from django.utils import timezone

from planner.accounts import audit
from planner.accounts.models import User
from planner.demo import DemoCluster
from planner.inventory import services as inventory
from planner.inventory.models import Cluster, Snapshot
from planner.kube.objects import ObjectSet
from planner.scenarios import services as scenarios
from planner.scenarios import shapes


def load_demo(user: User | None = None) -> list[Cluster]:
    """Add the sample clusters that are missing, and queue their scenarios' runs. A namesake is left alone."""
    from planner.demo import edge, gpu, hub, queues  # they build their objects with the engine

    taken = set(Cluster.objects.values_list("name", flat=True))
    # Lists show the newest scenario first, and that should be the first one of the GPU cluster.
    missing = [demo for module in (hub, edge, queues, gpu) for demo in module.clusters() if demo.name not in taken]
    added = [cluster for demo in missing if (cluster := _add(demo))]
    if added:
        audit.record(user, "added the sample fleet", ", ".join(cluster.name for cluster in added))
    return added


def _add(demo: DemoCluster) -> Cluster | None:
    now = timezone.now()
    oldest_first = sorted(demo.snapshots, key=lambda snapshot: -snapshot.age)
    prepared = [(inventory.prepare_snapshot(ObjectSet(each.objects)), now - each.age) for each in oldest_first]
    with transaction.atomic():
        try:
            with transaction.atomic():
                cluster = Cluster.objects.create(name=demo.name, labels=demo.labels, is_demo=True)
        except IntegrityError:
            return None  # another loader was quicker
        for content, taken_at in prepared:
            latest = inventory.commit(content, cluster, origin=Snapshot.Origin.DEMO, taken_at=taken_at)
        for sample in reversed(demo.scenarios):
            scenario = scenarios.create_scenario(sample.name, latest, sample.draft, description=sample.description)
            scenarios.start_run(scenario, sample.question, sample.params)
        cluster.refresh_from_db()
        for shape in demo.shapes:
            shapes.save_shape(cluster, shape.name, shape.draft, description=shape.description)
    return cluster
