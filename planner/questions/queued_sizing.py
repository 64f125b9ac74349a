"""For `size`: the quota that the draft's and the waiting jobs need, so that their pods can be counted."""

from collections.abc import Callable

from planner.engine.drafts.playing import playing
from planner.engine.kueue.jobs import KueueJob
from planner.engine.kueue.queueing import has_queues
from planner.engine.kueue.results import QuotaRise
from planner.engine.kueue.shortfall import Rises, raised, shortfall
from planner.engine.results import Options, Progress
from planner.engine.simulation.state import Simulation
from planner.engine.world import World
from planner.kube.kinds import Obj
from planner.kube.objects import Key
from planner.render.queued_jobs import quota_rises

# A job may take the room that was meant for another in a different flavor, so a second round can find more.
_ROUNDS = 4


def with_enough_quota(
    world: World, draft: list[Obj], like: Callable[[], list[dict[str, str]]], options: Options, progress: Progress
) -> tuple[list[Obj], list[QuotaRise]]:
    """The draft, with the queues raised. Where a job has a choice, the flavor of the labels in `like` rises."""
    if not has_queues(world.snapshot) and not any(obj.get("kind") == "ClusterQueue" for obj in draft):
        return draft, []
    labels = [each.items() for each in like()]
    queues: dict[str, Obj] = {}
    total: Rises = {}
    for _ in range(_ROUNDS):
        with playing(world, [*draft, *queues.values()], options, progress) as play:
            play.sim.explaining = False
            play.run()
            if (queueing := play.sim.gate.queueing) is None:
                break
            rises = shortfall(queueing.kueue, lambda flavor: any(flavor.labels.items() <= each for each in labels))
            queues |= {name: raised(play.sim.cluster, queueing.kueue, name, more) for name, more in rises.items()}
        if not rises:
            break
        for name, more in rises.items():
            own = total.setdefault(name, {})
            own |= {slot: own.get(slot, 0) + count for slot, count in more.items()}
    return [*draft, *queues.values()], [rise for name, more in total.items() for rise in quota_rises(name, more)]


def waiting_in_line(sim: Simulation) -> dict[KueueJob, list[Key]]:
    """Each job that still waits in a line, with a name for each of its pods that no outcome stands for."""
    lines = sim.gate.queueing.kueue.lines.values() if sim.gate.queueing else ()
    return {
        job: [(job.namespace, f"{job.key[2]}/{number}") for number in range(len(sim.gate.pods.of(job.key)), job.pods)]
        for line in lines
        for job in line.in_order()
    }
