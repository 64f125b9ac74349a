"""How much quotas must rise for every waiting job to be admitted, with nothing evicted."""

from collections.abc import Callable
from operator import attrgetter

from planner.engine.cluster.state import Cluster
from planner.engine.kueue.edits import with_quotas
from planner.engine.kueue.jobs import QuotaGrant
from planner.engine.kueue.queues import Flavor
from planner.engine.kueue.quota import Usage
from planner.engine.kueue.state import Kueue
from planner.kube.kinds import Obj
from planner.kube.quantity import written

Rises = dict[str, Usage]  # by ClusterQueue


def shortfall(kueue: Kueue, welcome: Callable[[Flavor], bool]) -> Rises:
    """A job takes a flavor with room; failing that the first `welcome` one that suits it, or else the first."""
    rises: Rises = {}
    supposed = []
    waiting = {job: queue for queue, line in kueue.lines.items() for job in line.in_order()}
    for job in sorted(waiting, key=attrgetter("rank")):
        queue = waiting[job]
        needs = kueue.assigner.needs.of(waiting[job], job.parts)
        suitable = [[flavor for flavor, misfit in need.options if not misfit] for need in needs]
        if not all(suitable):
            continue
        for need, flavors in zip(needs, suitable, strict=True):
            lacks = {
                flavor: {r: n - max(0, queue.available((flavor, r))) for r, n in need.amounts.items()}
                for flavor in flavors
            }
            flavor = min(flavors, key=lambda f: (max(lacks[f].values()) > 0, not welcome(kueue.setup.flavors[f])))
            # What a rise covers is taken from nobody.
            usage = {(flavor, r): n - max(0, lacks[flavor][r]) for r, n in need.amounts.items()}
            for resource, count in lacks[flavor].items():
                if count > 0:
                    own = rises.setdefault(queue.name, {})
                    slot = (flavor, resource)
                    own[slot] = own.get(slot, max(0, -queue.available(slot))) + count
            supposed.append(QuotaGrant(job, queue.name, (), usage, 0))
            kueue.ledger.suppose(supposed[-1], 1)
    for grant in supposed:
        kueue.ledger.suppose(grant, -1)
    return rises


def raised(cluster: Cluster, kueue: Kueue, name: str, more: Usage) -> Obj:
    """A ClusterQueue with that much more nominal quota."""
    nominal = kueue.setup.queues[name].nominal
    changes = {(slot, "nominalQuota"): written(slot[1], nominal[slot] + count) for slot, count in more.items()}
    return with_quotas(cluster.objects.get("ClusterQueue", name) or {}, changes)
