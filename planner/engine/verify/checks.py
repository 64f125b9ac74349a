"""Every comparison of Stowplan with a snapshot. The world is left as it was."""

from itertools import chain

from planner.engine.scheduler.cycle import Scheduler
from planner.engine.scheduler.preemption import Preemption
from planner.engine.verify.budgets import check_budgets
from planner.engine.verify.pending import check_pending
from planner.engine.verify.queues import check_queues
from planner.engine.verify.results import Agreement
from planner.engine.verify.running import MOST_SAMPLED, check_running
from planner.engine.world import World


def compare_with_cluster(world: World, quick: bool = False) -> Agreement:
    """A quick comparison leaves out budgets, and the running pods that nothing makes suspect."""
    cluster, found = world.cluster, Agreement()
    if cluster.objects.info.forbidden("Node", "Pod"):
        return found
    scheduler = Scheduler(cluster, world.devices)
    pending = [pod for pod in cluster.objects.pods.values() if not pod.node and not pod.finished]
    running = check_running(scheduler, 0 if quick else MOST_SAMPLED)
    preemption = Preemption(cluster, world.devices.charges.held_by)
    checks = chain(check_pending(scheduler, preemption, pending), running, check_queues(cluster))
    if not quick:
        checks = chain(checks, check_budgets(world))
    for topic, disagreement in checks:
        found.by_topic[topic] = found.by_topic.get(topic, 0) + 1
        if disagreement:
            found.disagreements.append(disagreement)
    found.checked = sum(found.by_topic.values())
    found.disagreeing = len(found.disagreements)
    return found
