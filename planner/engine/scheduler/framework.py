"""What a scheduler plugin is. A plugin answers for all nodes at once, with arrays."""

from collections.abc import Callable, Hashable, Iterable
from enum import IntEnum, auto
from typing import TYPE_CHECKING, ClassVar, Literal, NamedTuple

import msgspec

from planner.engine.cluster.arithmetic import MANY, Arithmetic, Formula
from planner.engine.cluster.nodes import Column, Mask, Rows
from planner.engine.cluster.state import Cluster
from planner.kube.kinds import Obj
from planner.kube.pods import Pod

if TYPE_CHECKING:
    from planner.engine.dra.state import Devices

MAX_SCORE = 100


class Stop(Exception):
    """Ends a pod's attempt on every node. Raise one of the three below, from any step of a plugin."""

    plugin = ""  # filled in by the cycle

    def __init__(self, message: str, cause: str = "", detail: str = "") -> None:
        """`cause` is a clause that follows a plural subject, and `detail` what the message leaves out."""
        super().__init__(message)
        self.cause, self.detail = cause, detail


class Unschedulable(Stop):
    """Upstream's PreFilter rejection. The message is its reason, which preemption cannot mend."""


class SchedulerError(Stop):
    """The real scheduler would report an error."""


class Unknown(Stop):
    """We cannot tell: not modelled, hidden from us, or a budget ran out. The message says which."""


# What a failure is, for decisions. Its words are for people, and change between releases.
Code = Literal[
    "cordoned",
    "taint",
    "labels",
    "port",
    "resource",
    "volume-in-use",
    "volume-limit",
    "volume-driver",
    "volume-missing",
    "volume-reach",
    "volume-space",
    "spread",
    "affinity",
    "anti-affinity",
    "features",
    "devices",
    "numa",
]


class Failure(msgspec.Struct, eq=False):
    """Why some nodes were filtered out."""

    reason: str  # upstream's exact words
    nodes: Mask
    resolvable: bool = False  # whether evicting pods might help
    # Our own sentence, with what upstream leaves out. One that takes work can be a function, called only if shown.
    detail: str | Callable[[], str] = ""
    code: Code = "labels"  # which is also what keeps a pod to the nodes that it names
    subject: str = ""  # the resource, the taint, the volume claim or the driver

    @property
    def explained(self) -> str:
        return self.detail() if callable(self.detail) else self.detail


class Change(IntEnum):
    """What can happen in a cluster that a pending pod may be waiting for."""

    POD_ADDED = auto()
    POD_REMOVED = auto()
    POD_UPDATED = auto()
    NODE_ADDED = auto()
    NODE_UPDATED = auto()
    DEVICE_FREED = auto()
    CLAIM_ALLOCATED = auto()
    VOLUME_CHANGED = auto()


class Event(NamedTuple):
    change: Change
    old: Pod | Obj | None = None
    new: Pod | Obj | None = None


class Rule:
    """One plugin's work for one kind of pod.

    A rule is made once and serves every pod with the same shape, namespace, labels, owner and inline volumes.
    Those pods may differ in name and in their device and volume claims. Override only the steps that the plugin has.
    """

    # True when `filter` and `score` depend on the nodes alone, so that the mask is worked out once.
    static: ClassVar[bool] = False
    # The nodes that a PreFilter result leaves, where it names them.
    only: Mask | None = None
    # False where the plugin scores in other releases, but not in this one.
    scoring = True
    # The methods that its class overrides.
    steps: ClassVar[frozenset[str]] = frozenset()

    def __init_subclass__(cls) -> None:
        cls.steps |= vars(cls).keys()

    def begin(self, pod: Pod) -> None:
        """Called before each attempt, in plugin order, ahead of every filter."""

    def filter(self, pod: Pod, candidates: Mask) -> Mask | None:
        """The nodes that pass, or None for all. Only the entries of `candidates` need be right.

        The candidates passed every earlier plugin. Neither side changes the other's array.
        """
        return None

    def failures(self, pod: Pod, failed: Mask) -> Iterable[Failure]:
        """Why `filter` has just refused these nodes. Their masks cover `failed`, and may overlap."""
        return ()

    def unequipped(self, pod: Pod) -> Mask | None:
        """The nodes that would fail even if they were empty. It only ranks nodes for an explanation."""
        return None

    def is_local(self) -> bool:
        """Whether a node that `filter` has just refused can pass only once a pod has left that very node."""
        return self.static

    def minds(self, other: Pod) -> bool:
        """Whether evicting that pod could change what `filter` answers."""
        return False

    def minded_nodes(self) -> Mask | bool:
        """The nodes that may hold a pod which it minds; True for all of them, and False for none."""
        return not self.is_local()

    def score(self, pod: Pod, rows: Rows) -> Column | int:
        """Normalised scores, 0 to 100, for the feasible rows; one number when all score the same."""
        return self.formula(MANY)(rows) if "formula" in self.steps else 0

    def formula(self, how: Arithmetic) -> Formula:
        """In place of `score`, where only a node's own pods change it. It is worked out again only where they do."""
        raise NotImplementedError

    def reserve(self, pod: Pod, row: int) -> None:
        """The pod goes to this node, which has just passed `filter`: take what it needs, in the journal."""


class Plugin:
    """Made once per question and profile. Add one to `registry.PLUGINS` to run it."""

    name: ClassVar[str]
    weight: ClassVar[int] = 0  # its default score weight; 0 for a plugin that does not score
    # Queueing hints: the changes that can help a pod this plugin refused, each as a user would say it.
    unblocked_by: ClassVar[dict[Change, str]] = {}

    def __init__(self, cluster: Cluster, devices: "Devices", args: Obj) -> None:
        self.cluster, self.devices, self.args = cluster, devices, args
        self.warnings: set[str] = set()  # what the answer should say about how this plugin judged
        self._shared: dict[Hashable, Rule | None] = {}

    def rule_for(self, pod: Pod) -> Rule | None:
        """None skips the plugin for every pod of this kind. Raise a `Stop` from the rule's `begin`, not here."""
        raise NotImplementedError

    def shared(self, key: Hashable, make: Callable[[], Rule | None]) -> Rule | None:
        """One rule for all the kinds of pod that agree on `key`."""
        if key not in self._shared:
            self._shared[key] = make()
        return self._shared[key]

    def listens_for(self, pod: Pod, change: Change) -> bool:
        """False where no event of this sort could help the pod, which spares asking about each."""
        return True

    def could_help(self, pod: Pod, event: Event) -> bool:
        """Whether a pod that this plugin refused is worth trying again."""
        return event.change in self.unblocked_by


def normalized(raw: Column, reverse: bool = False) -> Column | int:
    """Upstream's default scaling: the highest raw score becomes 100, or 0 when reversed."""
    highest = int(raw.max())
    if highest == 0:
        return MAX_SCORE if reverse else 0
    scaled = raw * MAX_SCORE // highest
    return MAX_SCORE - scaled if reverse else scaled
