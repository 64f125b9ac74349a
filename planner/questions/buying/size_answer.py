"""The answer to `size`, and its sentences."""

from collections import Counter
from collections.abc import Iterator

import msgspec

from planner.engine.kueue.results import QuotaRise
from planner.engine.money import Bill, figure
from planner.engine.results import Answer, ClaimResult, Explanation, PodResult
from planner.engine.wording import agreeing, counted, listed
from planner.questions.common import Judgement
from planner.render.answer_text import explanation_text
from planner.render.queue_reasons import rises_text
from planner.render.queued_answer import job_verdict
from planner.render.summary import drafted
from planner.render.text import Table

_MOST_EXPLANATIONS = 50


class Addition(msgspec.Struct, omit_defaults=True):
    like: str
    count: int
    zones: dict[str, int] = {}  # for a pool that spans several


class Offer(msgspec.Struct):
    like: str
    kind: str  # its pool and hardware
    price: float | None
    daemon_requests: dict[str, int]  # what DaemonSets and static pods take of each new node
    alone: int | None  # how many would do with no other candidate; None if no number would


class Fewer(msgspec.Struct):
    """The simulation with one node of a kind taken away."""

    like: str
    unplaced: int


class SizeAnswer(Judgement, kw_only=True):
    add: list[Addition] = []
    order: list[str] = []  # in which the workloads must be applied, if not as written
    packing: bool = False  # whether the scheduler must be set to pack
    as_written: int | None = None  # nodes, with neither; None if no number would do
    needed: int | None = None  # nodes, where the autoscaler's limits allow fewer
    cost: float | None = None
    bill: Bill | None = None
    cheapest_proved: bool = True  # False when the search ran out of trials, and a cheaper mix or order may exist
    one_fewer: list[Fewer] = []
    pending_helped: int = 0  # the snapshot's own pending pods that need the added nodes
    partial: list[Addition] = []  # when no number helps the whole draft: what would place the rest of it
    unhelped: list[str] = []  # the first few pods that no number of these nodes places
    explanations: list[Explanation] = []  # of those pods
    quotas: dict[str, int] = {}  # each ResourceQuota that must rise, with the pods that it stops
    after_quotas: list[Addition] = []  # what to add once they have risen
    more_quota: list[QuotaRise] = []  # that Kueue must be given too; the simulations had it
    offers: list[Offer] = []
    confirmation: str = ""  # the summary of the simulation with the nodes added
    nodes: dict[str, int] = {}  # pods on each added node
    trials: int = 0

    def table(self) -> Table:
        chosen = {added.like: added.count for added in self.add}
        rows: list[list[object]] = [
            [
                o.like,
                o.kind,
                chosen.get(o.like, 0),
                f"{o.price:.12g}" if o.price else "",
                "never" if o.alone is None else o.alone,
            ]
            for o in self.offers
        ]
        return ["like", "kind of node", "add", "price", "needed alone"], rows

    def details(self) -> Iterator[str]:
        zoned = (each for each in self.add if each.zones)
        yield "\n".join(
            f"{each.like}: {listed((f'{n:,} in {z}' for z, n in each.zones.items()), 8)}." for each in zoned
        )
        yield f"Simulated with them: {self.confirmation}" if self.add else ""
        yield from map(explanation_text, self.explanations)


def additions_text(additions: list[Addition]) -> str:
    return listed([f"{counted(added.count, 'node')} like {added.like}" for added in additions], 8)


class Telling:
    """Words an answer from the simulation that confirms it."""

    def __init__(self, answer: SizeAnswer, final: Answer, endless: bool) -> None:
        self.answer, self.final, self.endless = answer, final, endless
        self.limits: list[str] = []  # of autoscaled pools, that keep pods waiting

    def conclude(self) -> None:
        answer, final = self.answer, self.final
        answer.confirmation, answer.warnings, answer.assumptions = final.summary, final.warnings, final.assumptions
        answer.nodes = dict(Counter(pod.node for pod in final.pods if pod.node and pod.node in final.added_nodes))
        results: list[PodResult | ClaimResult] = [*final.pods, *final.claims]
        left = [result for result in results if result.status != "scheduled"]
        answer.unhelped = [f"{result.namespace}/{result.name}" for result in left[:20]]
        answer.explanations = final.explanations[:_MOST_EXPLANATIONS]
        blocked = [result for result in drafted(final) or left if result.status != "scheduled"]
        if self.limits and blocked:
            self._limited(blocked)
        elif blocked and (drafted(final) or not answer.add):
            self._hopeless(blocked)
        elif final.verdict == "does-not-fit" and not final.pending_only:
            answer.verdict, answer.summary = final.verdict, f"More nodes would not be enough. {final.summary}"
            self._only_partly()
        else:
            self._enough(left)

    def _only_partly(self) -> None:
        answer = self.answer
        answer.add, answer.partial, answer.cost, answer.bill, answer.as_written = [], answer.add, None, None, None

    def _limited(self, blocked: list[PodResult | ClaimResult]) -> None:
        answer = self.answer
        allowed = sum(each.count for each in self.answer.add)
        answer.verdict = "unknown" if all(result.status == "unknown" for result in blocked) else "does-not-fit"
        answer.summary = (
            f"{listed(self.limits)} {agreeing('allow', len(self.limits))} {allowed or 'none'} of the "
            f"{counted(answer.needed or 0, 'node')} needed, so {counted(len(blocked), 'pod')} would wait."
        )
        if answer.add:
            answer.summary += f" It can add {additions_text(answer.add)}{self._price()}."

    def _hopeless(self, blocked: list[PodResult | ClaimResult]) -> None:
        answer = self.answer
        unsure = all(result.status == "unknown" for result in blocked)
        answer.verdict = "unknown" if unsure else "does-not-fit"
        opening = "Thousands of these nodes were not enough" if self.endless else "No number of these nodes would help"
        opening = "How many nodes are needed is unknown" if unsure else opening
        explanations = self.final.explanations
        causes = Counter("do not fit" if r.explanation is None else explanations[r.explanation].cause for r in blocked)
        said = [f"{counted(count, 'pod')} {agreeing(cause, count)}" for cause, count in causes.most_common(3)]
        if rest := causes.total() - sum(count for _, count in causes.most_common(3)):
            said.append(f"{rest:,} {agreeing('fail for other reasons', rest)}")
        answer.summary = f"{opening}: {'; '.join(said)}."
        if answer.add:
            answer.summary += f" Adding {additions_text(answer.add)} would place the others."
        self._only_partly()

    def _price(self) -> str:
        bill = self.answer.bill
        if bill is None or bill.unpriced:
            return ""
        return f", for {bill.amount(bill.total) if bill.currency else figure(bill.total).removesuffix('.00')}"

    def _enough(self, left: list[PodResult | ClaimResult]) -> None:
        answer, final = self.answer, self.final
        order = ", ".join(answer.order[:6]) + (" and so on" if len(answer.order) > 6 else "")
        needs = [f"the workloads are applied in the order {order}"] if answer.order else []
        if answer.packing:
            needs.append("the scheduler is set to pack (MostAllocated)")
        answer.summary = (
            f"Add {additions_text(answer.add)}{self._price()}" if answer.add else "Nothing needs to be added"
        )
        if needs:
            otherwise = (
                "no number would do" if answer.as_written is None else f"it takes {counted(answer.as_written, 'node')}"
            )
            today = "As written" if answer.order else "As the scheduler is set today"
            answer.summary += f", if {' and '.join(needs)}. {today}, {otherwise}"
        answer.summary += "."
        if answer.bill and answer.bill.unpriced:
            answer.summary += f" {answer.bill.text}"
        if answer.pending_helped and drafted(final):
            answer.summary += f" That also makes room for {counted(answer.pending_helped, 'pod')} already pending."
        if answer.one_fewer:
            unplaced = min(fewer.unplaced for fewer in answer.one_fewer)
            answer.summary += f" With one node fewer, {counted(unplaced, 'pod')} would not fit."
        if preempted := sum(len(pod.preempted) for pod in final.pods):
            answer.summary += f" {counted(preempted, 'running pod')} would be preempted."
        if left:
            why = (
                f"Because of {listed(self.limits)}, no node is added for"
                if self.limits
                else "No number of these nodes would help"
            )
            answer.summary += f" {why} {counted(len(left), 'other waiting pod')}."
        if any(job.drafted and job_verdict(job) == "unknown" for job in final.workloads):
            answer.verdict, answer.summary = "unknown", f"{answer.summary} Even so: {final.summary}"

    def of_queues(self, rises: list[QuotaRise]) -> None:
        answer, jobs = self.answer, self.final.workloads
        served = {job.cluster_queue for job in jobs if job.status == "admitted" and not job.unplaced}
        answer.more_quota = rises = [rise for rise in rises if rise.cluster_queue in served]
        others = [job for job in jobs if not job.drafted]
        if started := sum(job.status == "admitted" and not job.unplaced and not job.evicted for job in others):
            answer.summary += f" That counts {counted(started, 'job')} waiting in Kueue's queues."
        if rises:
            too = " too" if answer.add or answer.partial else ""
            answer.summary += f" The quota must rise{too}: {rises_text(rises)}."
        if left := [job for job in others if job.status != "admitted"]:
            answer.warnings.append(
                f"{counted(len(left), 'queued job')} left out, such as {left[0].full_name}. {left[0].summary}"
            )

    def of_quotas(self, lifted: SizeAnswer) -> None:
        """`lifted` is the answer without the ResourceQuotas that stop pods."""
        answer = self.answer
        stopped = sum(self.answer.quotas.values())
        answer.after_quotas = lifted.add
        which = f"The ResourceQuota {listed(answer.quotas)} must rise"
        if lifted.add:
            which += " too"
        elif lifted.verdict == "fits":
            which += ", not the hardware"
        then = lifted.summary[0].lower() + lifted.summary[1:]
        told = f"{which}: it stops {counted(stopped, 'pod')} from being made. Once it has risen, {then}"
        if answer.verdict == "fits":
            answer.summary += f" {told}"
        else:
            answer.summary = told + (f" Within it, add {additions_text(answer.partial)}." if answer.partial else "")
