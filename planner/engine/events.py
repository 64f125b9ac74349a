"""What happens in a simulation, as values. `planner.render` words them, and reads the verdict from them."""

from typing import Literal, NamedTuple

from planner.engine.cluster.owners import Ref
from planner.engine.kueue.state import Decision
from planner.engine.scheduler.queue import Entry
from planner.kube.pods import Pod

# Why a running pod is taken from its node against its controller's wish.
Cause = Literal["evicted", "preempted", "node-lost", "tainted", "device-failed", "deleted"]
NoReturnCode = Literal["bare", "job-failed", "never-restarts", "step-fails", "driver", "machine-ends"]
RefusalCode = Literal[
    "no-disruption", "stalled", "two-budgets", "uncountable", "unready", "cannot-migrate", "no-target", "pinned"
]


class Notice(NamedTuple):
    """Something to read beside the answer. `render.notices` has a sentence for each code."""

    code: str
    subject: str = ""
    detail: str = ""


class Ended(NamedTuple):
    """A pod of the snapshot ends because the draft means it to."""

    pod: Pod


class Lost(NamedTuple):
    """A pod is taken away, and nothing makes it again."""

    entry: Entry
    code: NoReturnCode


class Postponed(NamedTuple):
    """A StatefulSet would make this pod only when an earlier one is Ready."""

    entry: Entry
    waits_for: str


class Interrupted(NamedTuple):
    job: Ref
    entry: Entry  # of the pod that it loses


class EvictionRefused(NamedTuple):
    """An eviction is refused for good."""

    pod: Pod
    node: str
    code: RefusalCode
    by: Ref  # the budget, the virtual machine, or the workload that names the node
    healthy: int = 0
    needed: int = 0


class NodeAdded(NamedTuple):
    name: str
    like: str


class Tally(NamedTuple):
    """Where a rollout stands."""

    wanted: int
    updated: int  # Ready pods of the new template
    starting: int  # its other pods
    old: int
    complete: bool


class Rolled(NamedTuple):
    workload: Ref
    tally: Tally


class Wave(NamedTuple):
    """Nodes of an upgrade that are drained together. It follows the events that it caused."""

    nodes: list[str]
    added: list[str]
    evicted: list[Pod]
    pending: int  # of the pods evicted so far, when it ends
    blocked: list[str]  # nodes
    interrupted: list[Ref]


Happening = Notice | Ended | Lost | Postponed | Interrupted | EvictionRefused | NodeAdded | Rolled | Wave | Decision
