"""What only a server can give a replay: a trace from the cluster's history, and its saved shapes."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from planner.engine.results import Options, Progress
from planner.engine.world import World
from planner.inventory import worlds
from planner.inventory.models import Snapshot
from planner.kube.kinds import Obj, name_of
from planner.kube.objects import ObjectSet
from planner.questions import ask
from planner.questions.replaying.answer import ReplayAnswer
from planner.questions.replaying.history import trace_of_history
from planner.questions.replaying.templates import shape_name
from planner.scenarios.models import Run
from planner.scenarios.plans import drafts
from planner.sources.files import draft_objects
from planner.sources.traces.jobs import read_trace

REPLAY = "replay"
MOST_SNAPSHOTS = 200  # each is read whole


def answer(run: Run, world: World, draft: list[Obj], options: Options, progress: Progress) -> ReplayAnswer:
    """Workers only."""
    params = run.params
    assumptions = list[str]()
    if params["history"] and not (params["jobs"] or params["duration"] or params["durations"]):
        since = run.snapshot.taken_at - timedelta(days=params["history"])
        text, shapes, assumptions = trace_of_history(_snapshots(run.snapshot, since, progress), since)
        params = params | {"history": 0, "jobs": text, "empty": True}
    else:
        shapes = list(_saved_shapes(run, draft))
    found: ReplayAnswer = ask(REPLAY, world, [*draft, *shapes], params, options, progress)
    found.assumptions[:0] = assumptions
    return found


def _snapshots(last: Snapshot, since: datetime, progress: Progress) -> Iterator[tuple[datetime, ObjectSet]]:
    stored = last.cluster.snapshots.ready().filter(taken_at__range=(since, last.taken_at))
    pks = list(stored.order_by("taken_at", "pk").values_list("pk", flat=True))
    count = min(len(pks), MOST_SNAPSHOTS)
    for number in range(count):
        progress(number / count, f"Reading the history: snapshot {number + 1:,} of {count:,}")
        # Evenly chosen, with the last among them. Thinning may delete one meanwhile.
        if snapshot := Snapshot.objects.filter(pk=pks[(number + 1) * len(pks) // count - 1]).first():
            yield snapshot.taken_at, worlds.load_objects(snapshot)


def _saved_shapes(run: Run, draft: list[Obj]) -> Iterator[Obj]:
    """Those that the trace names and the draft has no workload for."""
    jobs = read_trace(run.params["jobs"]).jobs if run.params.get("jobs") else []
    wanted = set(map(shape_name, {job.shape for job in jobs} - {""}))
    wanted -= {shape_name(name_of(obj)) for obj in drafts.subjects_of(draft)}
    if not wanted:
        return
    for shape in run.snapshot.cluster.shapes.all():
        if (name := shape_name(shape.name)) in wanted:
            wanted.remove(name)
            objects = draft_objects(shape.draft)
            subject = drafts.subject_of(objects)
            yield from (drafts.renamed(obj, name) if obj is subject else obj for obj in objects)
