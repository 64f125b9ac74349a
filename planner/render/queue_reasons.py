"""Sentences for why a queued job waits, and for what would admit it."""

from planner.engine.kueue.reasons import QueueReason
from planner.engine.kueue.remedies import QueueRemedy
from planner.engine.kueue.results import QuotaRise
from planner.engine.kueue.waiting import Loan
from planner.engine.wording import counted, listed
from planner.kube.kinds.kueue import WORKLOAD
from planner.kube.quantity import amount
from planner.render.amounts import amount_of

_SENTENCES = {
    "no-local-queue": "The namespace {detail} has no LocalQueue {subject}.",
    "local-queue-stopped": "Its LocalQueue {subject} is stopped.",
    "no-cluster-queue": "Its LocalQueue leads to the ClusterQueue {subject}, which does not exist.",
    "queue-stopped": "The ClusterQueue {subject} is stopped.",
    "no-flavor": "The ClusterQueue {detail} is inactive: it names the ResourceFlavor {subject}, which does not exist.",
    "no-topology": "The ClusterQueue {detail} is inactive: the Topology {subject} of a flavor does not exist.",
    "no-check": "The ClusterQueue {detail} is inactive: it names the AdmissionCheck {subject}, which does not exist.",
    "check-inactive": "The ClusterQueue {detail} is inactive, because its AdmissionCheck {subject} is.",
    "cohort-cycle": "The ClusterQueue {detail} is inactive: the parents of its cohort {subject} form a circle.",
    "namespace-not-selected": "The namespaceSelector of the ClusterQueue {subject} leaves out the namespace {detail}.",
    "no-priority-class": "It names the {detail} {subject}, which does not exist.",
    "deactivated": "Its Workload is deactivated.",
    "gated": "Its admission is gated by {subject}.",
    "backing-off": "Kueue holds it back until {subject}, after an eviction.",
    "group-incomplete": "Its group has {found} of its {wanted} pods, and is queued only when it has them all.",
    "bad-requests": "It asks for {asked}, outside the bound of {there} in {subject}.",
    "no-claim-template": "The namespace {detail} has no ResourceClaimTemplate {subject}.",
    "class-not-mapped": "Kueue's Configuration has no entry in deviceClassMappings for the DeviceClass {subject}.",
    "claim-unsupported": "Its claim {subject} {detail}, which Kueue does not admit.",
    "taint": "It does not tolerate the taint {detail} of the flavor {subject}.",
    "node-labels": "Its node selector or affinity rules out the flavor {subject}, which has {detail}.",
    "flavor-lacks-topology": "It asks for a topology, and the flavor {subject} has none.",
    "flavor-needs-topology": "The flavor {subject} is only for jobs that ask for a topology.",
    "flavor-lacks-level": "The topology of the flavor {subject} has no level {detail}.",
    "topology-flavors": "It needs exactly one flavor with a topology, and its resources get {found}.",
    "not-covered": "The ClusterQueue {subject} has no quota for {detail}.",
    "over-limit": "It needs {asked} in the flavor {subject}, and the most that its queue can ever use is {there}.",
    "short": "Its queue is {lack} short in the flavor {subject}: it needs {asked}, and can get {there}.",
    "no-domain": "The flavor {subject} has quota, but room for only {found} of its {wanted} pods{within} now.",
    "never-a-domain": "The flavor {subject} has room for only {found} of its {wanted} pods{within}, with no other job.",
    "behind": "It is behind {subject} in {detail}, which admits strictly in order.",
    "held-back": "There is room, but it is kept for {subject}, which is first in the strict order of {detail}.",
    "untried": "There is room for it, so Kueue should admit it at its next try.",
    "check-pending": "It gets its quota, and then waits for the admission check {subject}, which is not simulated.",
    "multi-cluster": "It gets its quota, and MultiKueue ({subject}) then sends it to another cluster.",
    "unmodelled": "Stowplan does not model {subject}.",
    "unread": "The snapshot lacks {missing}.",
    "unsettled": "Kueue does not settle: {subject} evicts or is evicted again and again.",
    "blocked-on-ready": "Kueue admits nothing until the pods of {subject} are ready, and they are not.",
}
GROUNDS = {
    "priority": "by priority",
    "reclaim": "to take back borrowed quota",
    "borrowing": "by priority, to borrow its quota",
    "fair-share": "for a fairer share",
    "stopped": "because its queue is drained",
    "changed": "because the draft changes what it asks for",
    "node-lost": "because no node can take the place of one that it lost",
}


def reason_text(reason: QueueReason, several_sets: bool = False) -> str:
    if reason.code == "no-local-queue" and not reason.subject:
        return "It names no LocalQueue, and Kueue holds back jobs without one."
    missing = {WORKLOAD: "Kueue's Workloads, which say who holds the quota"}.get(reason.subject, reason.subject)
    text = _SENTENCES[reason.code].format(
        **reason._asdict(),
        asked=amount_of(reason.detail, reason.wanted),
        there=amount_of(reason.detail, reason.found, bare=True),
        lack=amount_of(reason.detail, reason.wanted - reason.found),
        within=f" in one {reason.detail}" if reason.detail else "",
        missing=f"{missing}, which says {reason.detail}" if reason.detail else missing,
    )
    return f"Pod set {reason.pod_set}: {text[0].lower()}{text[1:]}" if several_sets and reason.pod_set else text


def loans_text(loans: list[Loan]) -> str:
    """Of the first slot that is short."""
    own = [loan for loan in loans if loan.slot == loans[0].slot]
    takers = [f"{loan.queue} ({amount_of(loan.slot[1], loan.amount)})" for loan in own]
    return f"Borrowed by {listed(takers)}." if takers else ""


def rises_text(rises: list[QuotaRise]) -> str:
    """ "8 more GPUs in research (h100)"."""
    amounts: dict[str, list[str]] = {}
    for rise in rises:
        more = amount_of(rise.resource, amount(rise.resource, rise.amount), more=True)
        amounts.setdefault(f"{rise.cluster_queue} ({rise.flavor})", []).append(more)
    return listed((f"{listed(more)} in {place}" for place, more in amounts.items()), 5)


def remedy_text(remedy: QueueRemedy) -> str:
    more = listed(amount_of(resource, count, more=True) for (_, resource), count in remedy.more.items())
    flavors = listed(dict.fromkeys(flavor for flavor, _ in remedy.more))
    change = {
        "quota": f"{more} in {remedy.subject} ({flavors})",
        "borrowing-limit": f"Letting {remedy.subject} borrow {more} ({flavors})",
        "reclaim": f"Setting reclaimWithinCohort to Any in {remedy.subject}",
        "resume": f"Lifting the stop on the {remedy.subject}",
        "priority": f"The WorkloadPriorityClass {remedy.subject}",
        "fewer-pods": f"Asking for {remedy.subject} {'pod' if remedy.subject == '1' else 'pods'}",
        "prefer-topology": f"Preferring one {remedy.subject}, rather than requiring it,",
    }[remedy.code]
    others = f" and {counted(remedy.starts, 'other job')}" if remedy.starts else ""
    return f"{change} admits it{others}, and evicts {listed(remedy.evicts) or 'nothing'}."
