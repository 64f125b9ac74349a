"""Counting each saved shape on a snapshot."""

from planner.inventory import worlds
from planner.jobs.context import Context, storable
from planner.jobs.registry import Commit
from planner.kube.errors import InputError
from planner.scenarios.models import Headroom
from planner.sources.files import draft_objects

# Each snapshot pays for this, so the count stops sooner than a question that somebody asked.
MOST_PODS = 5_000


def count_shapes(context: Context) -> Commit:
    rows = list(Headroom.objects.filter(job=context.job).select_related("shape", "snapshot"))
    for position, row in enumerate(rows):
        try:
            _count(row, context, position / len(rows))
        except InputError as error:
            row.problem = storable(str(error))

    def commit() -> None:
        Headroom.objects.bulk_update(rows, ["count", "at_least", "nodes", "cause", "problem"])

    return commit


def _count(row: Headroom, context: Context, share: float) -> None:
    from planner.engine.wording import agreeing
    from planner.questions import ask  # beat loads this module, and does without the engine
    from planner.scenarios.plans.workloads import beside_running

    def progress(*_: object) -> None:
        context.progress(share, f"Counting {row.shape.name}")

    progress()
    draft = beside_running(row.snapshot, draft_objects(row.shape.draft))
    with worlds.borrowed(row.snapshot) as world:
        answer = ask("fit", world, draft, {"limit": MOST_PODS}, progress=progress)
    row.count = answer.count
    row.at_least = answer.at_least
    row.nodes = len(answer.nodes)
    if answer.explanation:
        row.cause = storable(f"The next pod {agreeing(answer.explanation.cause, 1)}.")
    if (answer.topology_aware_count or 0) > answer.count:
        row.cause += f" A topology-aware scheduler would fit {answer.topology_aware_count:,}."
