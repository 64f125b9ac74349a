"""Idle workers help with a long run: each asks the same question, and does some of its independent parts.

The run's own worker starts from the first part and its helpers from the last. It never waits for them: a part that a
helper has taken and not finished, it does itself.
"""

from collections.abc import Callable, Iterator
from functools import partial

from django.db import IntegrityError, transaction

from planner.engine.spread import in_turn
from planner.inventory.worlds import LeftOff
from planner.jobs import services as jobs
from planner.jobs.context import Context
from planner.jobs.models import ACTIVE, Job, State
from planner.scenarios import asking
from planner.scenarios.models import Part, Run

JOB = "help"
FEWEST_PARTS = 16  # fewer are done before another worker has loaded the snapshot

Work = Callable[[int], bytes]


def lead(run: Run, parts: int, work: Work) -> Iterator[tuple[int, bytes]]:
    if parts < FEWEST_PARTS:
        yield from in_turn(parts, work)
        return
    rows = Part.objects.filter(run=run)
    jobs.enqueue(JOB, run.pk)
    try:
        theirs = []
        for part in range(parts):
            if _take(run, part):
                yield part, work(part)
            else:
                theirs.append(part)
        for part in reversed(theirs):  # the first of them is the likeliest to be unfinished
            row = rows.filter(number=part).first()
            yield part, bytes(row.result) if row and row.result else work(part)
    finally:
        for job in Job.objects.filter(kind=JOB, subject_id=run.pk, state=State.QUEUED):
            jobs.cancel(job)
        rows.delete()


def help_with(context: Context) -> None:
    run = Run.objects.select_related("snapshot").filter(pk=context.subject_id, job__state=State.RUNNING).first()
    if run and not _others_wait():
        try:
            asking.answer(run, context.progress, partial(_help, run))
        except LeftOff:
            return


def _help(run: Run, parts: int, work: Work) -> Iterator[tuple[int, bytes]]:
    taken = set(Part.objects.filter(run=run).values_list("number", flat=True))
    if parts - len(taken) >= FEWEST_PARTS:
        jobs.enqueue(JOB, run.pk)  # for the next worker that is idle
    for part in reversed(range(parts)):
        if _others_wait() or not Job.objects.filter(pk=run.job_id or 0, state__in=ACTIVE).exists():
            break
        if part not in taken and _take(run, part):
            Part.objects.filter(run=run, number=part).update(result=work(part))
    if not Part.objects.filter(run=run, number=0).exists():  # the run's own worker has tidied up already
        Part.objects.filter(run=run).delete()
    raise LeftOff


def _take(run: Run, part: int) -> bool:
    try:
        with transaction.atomic():
            Part.objects.create(run=run, number=part, result=b"")
    except IntegrityError:
        return False
    return True


def _others_wait() -> bool:
    return Job.objects.filter(state=State.QUEUED, user__isnull=False).exists()
