"""Why a job waits, or why we cannot tell. These are values: `planner.render.queue_reasons` words them."""

from typing import Literal, NamedTuple

Code = Literal[
    # The job never reaches a line. The subject is the object at fault.
    "no-local-queue",
    "local-queue-stopped",
    "no-cluster-queue",
    "queue-stopped",
    "no-flavor",
    "no-topology",
    "no-check",
    "check-inactive",
    "cohort-cycle",
    "namespace-not-selected",
    "no-priority-class",
    "deactivated",
    "gated",
    "backing-off",
    "group-incomplete",
    "bad-requests",
    "no-claim-template",
    "class-not-mapped",
    "claim-unsupported",
    # A flavor does not suit a pod set. The subject is the flavor.
    "taint",
    "node-labels",
    "flavor-lacks-topology",
    "flavor-needs-topology",
    "flavor-lacks-level",
    "topology-flavors",
    # There is no room.
    "not-covered",
    "over-limit",
    "short",
    "no-domain",
    "never-a-domain",
    # There is room, and the job still waits.
    "behind",
    "held-back",
    "untried",
    # We cannot tell.
    "check-pending",
    "multi-cluster",
    "unmodelled",
    "unread",
    "unsettled",
    "blocked-on-ready",
]


class QueueReason(NamedTuple):
    code: Code
    subject: str = ""
    detail: str = ""  # a resource, a taint or a topology level
    wanted: int = 0
    found: int = 0
    pod_set: str = ""
