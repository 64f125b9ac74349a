"""A simulation's options and its answer. Encoded as JSON, `Answer` is the stable shape that scripts read."""

import zlib
from collections.abc import Callable
from decimal import Decimal
from functools import cached_property
from typing import Any, Literal, NamedTuple

import msgspec

from planner.engine.dra.results import AllocatedDevice, ClaimExplanation
from planner.engine.fleet.results import Impact, PlacementResult
from planner.engine.kubelet.results import Admission
from planner.engine.kueue.results import WorkloadResult
from planner.engine.money import Bill, PriceList
from planner.engine.scheduler.queue import Origin
from planner.kube.fixes import Tip
from planner.kube.kinds import Obj
from planner.kube.pods import Pod

Status = Literal["scheduled", "unschedulable", "rejected", "gated", "error", "unknown", "lost"]

# Called now and then with the share done and a few words. It may raise to cancel the work.
Progress = Callable[[float, str], None]


def no_progress(fraction: float, text: str) -> None:
    """For callers that have nobody to tell."""


class Options(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    explain: bool = False  # every node's verdict and scores, for every pod
    explain_pod: str = ""  # the same for one "namespace/name"
    no_retry: bool = False
    kube_version: str = ""
    now: str = ""
    all_or_nothing: bool = False  # a workload's pods are placed together or not at all
    within: str = ""  # a node label: each workload is placed whole, inside one value of it
    topology_aware: bool = False  # skip nodes whose kubelet would refuse the pod
    claims: bool = False  # include the ResourceClaims as the scheduler would write them
    gpu_totals: bool = False  # include the GPUs that are held before and after
    namespace: str = ""  # of drafted objects that name none
    base: list[Obj] = []  # what was applied before: an object that is here and not in the draft is deleted
    strict: bool = False  # a preempted pod that finds no other node, or an interrupted job, makes the verdict a no
    no_scale_up: bool = False  # count today's nodes, although an autoscaler would add more
    prices: PriceList = PriceList()
    placement_only: bool = False  # judge a drafted Placement alone, although the draft has a workload for its clusters


class NodeVerdict(msgspec.Struct, omit_defaults=True):
    fits: bool
    score: int | None = None
    scores: dict[str, int] | None = None  # weighted, by plugin
    plugin: str = ""
    reasons: list[str] = []


class Reason(msgspec.Struct, omit_defaults=True):
    """One cause, and the nodes that it ruled out."""

    plugin: str
    reason: str  # the scheduler's words
    count: int
    nodes: list[str]  # the first few
    detail: str = ""  # what the scheduler does not say
    code: str = ""  # what the cause is, in a word that does not change between releases
    subject: str = ""  # the resource, taint, volume claim or driver


class NearMiss(msgspec.Struct):
    node: str
    lacks: list[str]


class Patch(msgspec.Struct):
    document: int  # which of the draft's objects, from 0
    path: list[str | int]
    value: Any  # null removes the field


class DraftEdit(msgspec.Struct, omit_defaults=True):
    """What following a suggestion does to the draft and to the options of its run."""

    patches: list[Patch] = []
    added: list[Obj] = []
    topology_aware: bool = False


class Suggestion(msgspec.Struct):
    """A change that lets the pod pass the filters."""

    text: str
    nodes: int  # how many nodes would then fit
    checked: bool = False  # the question was asked again with the edit, and the pod's whole workload was placed
    edit: DraftEdit | None = None

    @property
    def key(self) -> str:
        """What a link names it by."""
        return f"{zlib.crc32(msgspec.json.encode(self)):08x}"


class Advice(NamedTuple):
    """An explanation's tips, with what it takes to follow them."""

    tips: list[Tip]
    pod: Pod
    workload: str
    claims: dict[str, Obj]  # those of the pod's claims that the tips change, and that exist


class Explanation(msgspec.Struct, omit_defaults=True, dict=True):
    """Why some pods were not placed. Pods that fail alike share one."""

    summary: str
    cause: str = ""  # a clause that follows a plural subject: "lack free CPU"
    pods: int = 1
    example: str = ""  # "namespace/name" of the pod that was examined
    reasons: list[Reason] = []
    claims: ClaimExplanation | None = None
    near_misses: list[NearMiss] = []
    suggestions: list[Suggestion] = []
    unblocked_by: list[str] = []
    admitting_nodes: list[str] = []  # for a rejected pod: nodes whose kubelet would have admitted it
    queued: str = ""  # for pods that Kueue holds back: their job, as "namespace/name"

    @cached_property
    def advice(self) -> list[Advice]:
        """One or none. It is not part of an answer."""
        return []

    def advise(self, tips: list[Tip], pod: Pod, workload: str, claims: dict[str, Obj]) -> None:
        self.suggestions = [Suggestion(tip.text, tip.nodes) for tip in tips]
        self.advice[:] = [Advice(tips, pod, workload, claims)] if tips else []


class PodResult(msgspec.Struct, omit_defaults=True):
    namespace: str
    name: str
    status: Status
    node: str | None
    message: str
    devices: list[AllocatedDevice]
    preempted: list[str]
    origin: Origin
    workload: str = ""  # "Deployment/train"
    previous_node: str = ""  # where a displaced pod ran
    preempted_by: str = ""  # for a pod that replaces one which preemption evicted
    ties: int = 0  # other nodes with the same score, any of which a real scheduler might pick
    resources: dict[str, int] = {}  # device-plugin resources that it takes, such as nvidia.com/gpu
    requests: dict[str, int] = {}  # of a pod with a node: millicores, bytes and counts
    admission: Admission | None = None
    stuck: str = ""  # why a scheduled pod would never start
    warnings: list[str] = []  # those of the answer's that are about this pod
    nodes: dict[str, NodeVerdict] | None = None
    explanation: int | None = None  # an index into Answer.explanations


class ClaimResult(msgspec.Struct, omit_defaults=True):
    """A drafted ResourceClaim that no pod uses, tried by itself."""

    namespace: str
    name: str
    status: Status
    node: str | None
    message: str
    devices: list[AllocatedDevice]
    explanation: int | None = None


class BlockedEviction(msgspec.Struct):
    """A PodDisruptionBudget, or a virtual machine, that holds up a drain for good."""

    budget: str  # "namespace/name"
    allowed: int
    pods: list[str]
    message: str
    kind: str = "PodDisruptionBudget"


class Frame(msgspec.Struct):
    """A rollout's pods at one moment."""

    updated: int  # Ready, and of the new template
    starting: int  # of the new template, and not Ready
    old: int


class Remedy(msgspec.Struct, omit_defaults=True):
    """A change with which the rollout was simulated again, and completed."""

    text: str
    patch: Obj = {}  # to merge into the drafted workload
    steps: list[Obj] = []  # or else, for a Changes object


class Rollout(msgspec.Struct, omit_defaults=True):
    """A drafted Deployment, StatefulSet or DaemonSet."""

    namespace: str
    name: str
    kind: str
    status: Literal["complete", "stuck"]
    wanted: int
    updated: int
    old: int
    waits_for: str = ""  # of a stuck one, in a sentence
    explanation: int | None = None  # of the pod that it waits for
    remedies: list[Remedy] = []
    timeline: list[Frame] = []  # from before the draft to the end; evenly thinned if it is long


class UpgradeWave(msgspec.Struct, omit_defaults=True):
    nodes: list[str]
    added: list[str] = []  # the copies that take over from the first of them
    evicted: int = 0
    pods: list[str] = []  # the first few of those
    pending: int = 0  # evicted pods, of this wave or an earlier one, that have no node when it ends
    blocked: list[str] = []  # nodes
    interrupted: list[str] = []  # jobs, as "namespace/name"


class Pace(msgspec.Struct):
    """Other limits with which the upgrade was simulated again, and completed."""

    text: str
    max_surge: int
    max_unavailable: int | None


class Upgrade(msgspec.Struct):
    status: Literal["complete", "blocked"]
    upgraded: list[str]
    blocked_at: str | None
    why: str = ""  # it is blocked
    waves: list[UpgradeWave] = []
    # Only the upgrade question gives these.
    nodes: int = 0  # in the pool
    least_surge: int | None = None  # with which it completes; None if it never does
    paces: list[Pace] = []


class GpuTotals(msgspec.Struct, omit_defaults=True):
    """The physical GPUs that are held, by model."""

    before: dict[str, float]
    after: dict[str, float]
    cost: Decimal | None = None  # of the difference; None unless each of those GPUs' nodes has a price
    cost_unit: str = ""  # empty without a price list, or with no difference


class InterruptedJob(msgspec.Struct):
    """A job that loses its progress, or fails, because one of its pods goes."""

    namespace: str
    name: str
    kind: str
    pod: str  # the first that it loses
    node: str
    fails: bool  # rather than going on with another pod


class ScaleUp(msgspec.Struct):
    """Nodes that the cluster's autoscaler would add."""

    pool: str
    count: int


class Answer(msgspec.Struct, kw_only=True):
    summary: str  # the answer in a sentence
    verdict: Literal["fits", "does-not-fit", "unknown"]
    kube_version: str
    pending_only: bool = False  # nothing was asked, so the verdict is that of the snapshot's pending pods
    counts: dict[str, int] = {}  # pods by status
    pods: list[PodResult] = []
    claims: list[ClaimResult] = []
    explanations: list[Explanation] = []
    removed: list[str] = []  # running pods that the draft ends, and nothing replaces under their name
    added_nodes: dict[str, str] = {}  # each node that the draft adds, and the node that it copies
    node_states: dict[str, str] = {}  # each node that the run leaves cordoned, removed or newly ready
    scale_up: list[ScaleUp] = []  # they are among the added nodes
    bill: Bill | msgspec.UnsetType = msgspec.UNSET  # with prices: for the nodes that are added and removed
    empty_nodes: int | None = None  # that are in service, and run nothing but the pods that come with a node
    blocked_evictions: list[BlockedEviction] = []
    rollouts: list[Rollout] = []
    upgrade: Upgrade | msgspec.UnsetType = msgspec.UNSET  # left out where there is no upgrade step
    interrupted: list[InterruptedJob] = []
    workloads: list[WorkloadResult] = []  # queued jobs
    gpus: GpuTotals | msgspec.UnsetType = msgspec.UNSET  # with Options.gpu_totals
    placements: list[PlacementResult] = []
    impact: Impact | None = None
    resource_claims: list[Obj] = []  # with Options.claims
    assumptions: list[str] = []
    warnings: list[str] = []
