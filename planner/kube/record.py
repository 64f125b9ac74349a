"""One record for a kind. Reading, scrubbing, the dump command, the ClusterRole and the forms derive from it."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from pkgutil import iter_modules
from typing import NamedTuple, Protocol

import msgspec

from planner.kube.errors import InputError
from planner.kube.fields import DIGESTED, METADATA, Shape, paths_to
from planner.kube.meta import Obj

# Twice the pods that Kubernetes supports in a cluster.
MAX_PODS = 300_000

Path = tuple[str, ...]
Pace = tuple[int | str, int | str]  # of an update: maxSurge and maxUnavailable
AT_ONCE: Pace = (0, "100%")
SIDE_BY_SIDE: Pace = ("all", 0)  # no old pod goes until all the new ones run


class Undetermined(InputError):
    """The snapshot and the draft do not say which pods a workload makes. The message says what is missing."""


class Lookup(Protocol):
    """What a record may ask of an ObjectSet."""

    def get(self, kind: str, name: str, namespace: str = "") -> Obj | None: ...

    def of(self, kind: str) -> list[Obj]: ...


class PodSet(NamedTuple):
    """Pods made from one template, and named PREFIX-0, PREFIX-1 and so on."""

    prefix: str
    template: Obj
    replicas: int
    labels: dict[str, str] = {}  # that the controller adds; they tell this set's pods from the workload's others
    part: str = ""  # names a part of the workload that is of use without the rest, such as one LeaderWorkerSet group
    name: str = "main"  # as Kueue calls it. Sets share a name where Kueue sees one, as with a JobSet's replicas
    first: int = 0  # the number in its first pod's name
    index_labels: tuple[str, ...] = ()  # the labels that hold that number
    claims: tuple[Obj, ...] = ()  # templates of volume claims, made for each pod as a StatefulSet makes them
    minimum: int | None = None  # how many of its pods the gang needs, if not all
    after: tuple[str, ...] = ()  # the names of the sets that must have completed before its pods are made
    autoscaled: bool = False  # `replicas` is only where it starts, so more running pods are left alone
    held_back: bool = False  # its running pods keep their template, as below a rollout's partition
    doubt: str = ""  # why its pods may need more than the template says


class Workload(msgspec.Struct, frozen=True):
    """How a kind's controller makes pods."""

    pod_sets: Callable[[Obj, Lookup], Iterable[PodSet]]
    scale: Path = ()  # the field that a scale step sets
    gang: bool = False  # its pods are of no use until all of them run, or all of a part
    suspend: Path = ()
    stopped: Callable[[Obj], bool] = lambda obj: False  # for a kind that no single field suspends
    restarts: Callable[[Obj, Mapping[str, str]], bool] = lambda obj, labels: True  # a gang, on losing such a pod
    fails: Callable[[Obj, Mapping[str, str]], bool] = lambda obj, labels: False  # for good, on losing such a pod
    completes: bool = False  # a pod that has succeeded keeps its place, and is not made again
    rolls: bool = True  # the controller itself replaces running pods when their template changes
    pace: Callable[[Obj], Pace] = lambda obj: AT_ONCE


Immutable = Callable[[Obj, Obj], Iterable[str]]  # given the stored object and the new one


def fixed(fields: str = "") -> Immutable:
    """For fields, such as "spec.selector", that can never change."""
    return lambda old, new: fields.split()


@dataclass(frozen=True, eq=False)
class Kind:
    name: str
    group: str
    plural: str  # empty for a kind that no API server lists
    namespaced: bool
    fields: Shape = field(default_factory=dict)  # all that is kept, beside the metadata
    fields_in: dict[str, Shape] = field(default_factory=dict)  # for an API version whose fields differ
    namesake: bool = False  # another group has a kind of this name, and the short key
    nameless: bool = False  # written without metadata
    workload: Workload | None = None
    immutable: Immutable = field(default_factory=fixed)
    makes: Callable[[Obj, Lookup], Iterable[Obj]] | None = None  # beside pods: claims and their templates

    @cached_property
    def key(self) -> str:
        """What objects are filed under, in memory and in stored snapshots: "Node", or "Job.batch.volcano.sh"."""
        return f"{self.name}.{self.group}" if self.namesake else self.name

    @cached_property
    def templates(self) -> tuple[Path, ...]:
        """Where its pod templates are."""
        return tuple(paths_to(DIGESTED, self.fields))

    def shape(self, version: str) -> Shape:
        """A whole object's."""
        return self._shapes.get(version) or self._shapes[""]

    @cached_property
    def _shapes(self) -> dict[str, Shape]:
        head = {"apiVersion": str, "kind": str, "metadata": METADATA}
        return {version: head | fields for version, fields in ({"": self.fields} | self.fields_in).items()}


def declared_in(package: str, path: Iterable[str]) -> Iterator[Kind]:
    """The KINDS of each module of a package."""
    for module in iter_modules(path):
        yield from getattr(import_module(f"{package}.{module.name}"), "KINDS", ())
