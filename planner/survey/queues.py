"""The cohort tree with its quotas, and how many jobs wait."""

from collections import Counter
from collections.abc import Callable, Iterator

from planner.engine.kueue.queues import Queue
from planner.engine.kueue.quota import Account, Slot, Usage
from planner.engine.kueue.reasons import QueueReason
from planner.engine.kueue.results import QueueResult, QuotaUse
from planner.engine.kueue.state import Kueue
from planner.engine.kueue.stored import moment
from planner.survey.results import QueueLine


def queue_lines(kueue: Kueue) -> list[QueueLine]:
    """For each ClusterQueue. Jobs whose LocalQueue leads nowhere come under the empty name."""
    created: dict[str, list[int]] = {name: [] for name in kueue.setup.queues}
    for key, job in kueue.jobs.items():
        if key not in kueue.grants:
            queue, _ = kueue.setup.route(job)
            created.setdefault(queue.name if queue else "", []).append(job.created)
    return [QueueLine(name, len(times), moment(min(filter(None, times), default=0))) for name, times in created.items()]


def queue_tree(kueue: Kueue, worded: Callable[[QueueReason], str]) -> list[QueueResult]:
    """Each cohort is followed by what is below it."""
    waiting = {line.name: line.waiting for line in queue_lines(kueue)}

    def rows(account: Account, lent: Usage) -> Iterator[QueueResult]:
        below = list(account.subtree())
        queues = [each for each in below if isinstance(each, Queue)]
        nominal, used = Counter[Slot](), Counter[Slot]()
        for each in below:
            nominal.update(each.nominal)
            used.update(each.used if isinstance(each, Queue) else {})
        quotas = [
            QuotaUse(
                *slot,
                nominal[slot],
                used[slot],
                max(0, -account.unused(slot)) if account.parent else 0,
                lent.get(slot, 0),
                account.borrowing_limit.get(slot),
                account.lending_limit.get(slot),
            )
            for slot in sorted({*nominal, *(+used)})
        ]
        fair = kueue.setup.settings.fair and account.parent and not account.share.weightless
        yield QueueResult(
            account.name,
            "ClusterQueue" if isinstance(account, Queue) else "Cohort",
            len(account.path) - 1,
            sum(len(queue.running) for queue in queues),
            sum(waiting[queue.name] for queue in queues),
            account.parent.name if account.parent else "",
            quotas,
            editable=bool(account.nominal),
            strict=isinstance(account, Queue) and account.strict,
            share=round(account.share.value, 1) if fair else None,
            inactive=worded(account.inactive) if isinstance(account, Queue) and account.inactive else "",
        )
        loans = _loans(account, lent)
        for child in sorted(account.children, key=lambda each: (isinstance(each, Queue), each.name)):
            yield from rows(child, loans[child])

    roots = sorted(kueue.setup.roots, key=lambda each: (isinstance(each, Queue), each.name))
    return [row for root in roots for row in rows(root, {})]


def _loans(cohort: Account, lent: Usage) -> dict[Account, Usage]:
    """What each child lends. Kueue names no lender, so after the cohort's own quota all lend by what they can spare."""
    loans: dict[Account, Usage] = {child: {} for child in cohort.children}
    for slot in cohort.quota:
        spare = {child: max(0, child.unused(slot) - child.in_reserve(slot)) for child in cohort.children}
        wanted = sum(max(0, -child.unused(slot)) for child in cohort.children) + lent.get(slot, 0)
        total = sum(spare.values())
        left = min(total, max(0, wanted - cohort.nominal.get(slot, 0)))
        for child, count in spare.items():
            if count:
                loans[child][slot] = left * count // total
                left, total = left - loans[child][slot], total - count
    return loans
