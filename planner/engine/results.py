"""A simulation's options and its answer. Encoded as JSON, `Answer` is the stable shape that scripts read."""

from collections.abc import Callable
from typing import Literal

import msgspec

from planner.engine.dra.results import AllocatedDevice, ClaimExplanation
from planner.engine.fleet.results import Impact, PlacementResult
from planner.engine.kubelet.results import Admission
from planner.engine.scheduler.queue import Origin
from planner.kube.kinds import Obj

Status = Literal["scheduled", "unschedulable", "rejected", "gated", "error", "unknown"]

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
    namespace: str = ""  # of drafted objects that name none
    base: list[Obj] = []  # what was applied before: an object that is here and not in the draft is deleted
    strict: bool = False  # a preempted pod that finds no other node, or an interrupted job, makes the verdict a no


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


class NearMiss(msgspec.Struct):
    node: str
    lacks: list[str]


class Suggestion(msgspec.Struct):
    """A change that was simulated, and let the pod be placed."""

    text: str
    nodes: int  # how many nodes would then fit


class Explanation(msgspec.Struct, omit_defaults=True):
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
    """A PodDisruptionBudget that would hold up a drain."""

    budget: str  # "namespace/name"
    allowed: int
    pods: list[str]
    message: str


class Answer(msgspec.Struct, kw_only=True):
    summary: str  # the answer in a sentence
    verdict: Literal["fits", "does-not-fit", "unknown"]
    kube_version: str
    counts: dict[str, int] = {}  # pods by status
    pods: list[PodResult] = []
    claims: list[ClaimResult] = []
    explanations: list[Explanation] = []
    removed: list[str] = []  # running pods that the draft ends, and nothing replaces under their name
    added_nodes: dict[str, str] = {}  # each node that the draft adds, and the node that it copies
    blocked_evictions: list[BlockedEviction] = []
    placements: list[PlacementResult] = []
    impact: Impact | None = None
    resource_claims: list[Obj] = []  # with Options.claims
    assumptions: list[str] = []
    warnings: list[str] = []
