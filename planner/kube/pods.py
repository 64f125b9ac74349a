"""Pods in a form that 150,000 of them can share: one shape per distinct spec, one dict per distinct label set."""

from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import msgspec
from msgspec import UNSET, UnsetType

from planner.kube.errors import InputError
from planner.kube.kinds import Obj, controller_of, describe, dig, kind_key, name_of
from planner.kube.quantity import parse
from planner.kube.requests import ASSUMED, Amounts, is_extended, pod_requests, states_assumed
from planner.kube.scrub import narrow_pod_spec, scrub_pod_metadata, scrub_pod_spec

_canonical = msgspec.json.Encoder(order="sorted").encode
_STATUS_KEPT = (
    "phase",
    "reason",
    "startTime",
    "nominatedNodeName",
    "resourceClaimStatuses",
    "extendedResourceClaimStatus",
    "nodeAllocatableResourceClaimStatuses",
)
# The parts of a spec that differ between the pods of one controller.
_OWN_SPEC = ("resourceClaims", "volumes", "hostname")


class Labels(dict[str, str]):
    """A label set. Equal sets are one object, so they hash by identity. Get one from `shared_labels`."""

    __slots__ = ("__weakref__",)
    __hash__ = object.__hash__  # type: ignore[assignment]


class PodShape:
    """A scrubbed pod spec without its node, claims and volumes. Equal specs are one object: use `shared_shape`."""

    def __init__(self, spec: Obj, resized: Obj) -> None:
        self.spec = spec
        self.resized = resized
        self.requests: Amounts = pod_requests(spec, resized=resized)
        self.extended = [name for name in self.requests if is_extended(name)]
        self.priority: int = spec.get("priority") or 0
        self.names_group = "schedulingGroup" in spec or "workloadRef" in spec  # a PodGroup, or a Workload as in 1.35
        self.containers: list[Obj] = [*(spec.get("initContainers") or ()), *(spec.get("containers") or ())]
        self.scoring_requests = self.requests  # with the CPU and memory that is assumed of containers that state none
        if not states_assumed(self.containers):
            self.scoring_requests = pod_requests(spec, ASSUMED, resized)


_labels: WeakValueDictionary[frozenset[tuple[str, str]], Labels] = WeakValueDictionary()
_shapes: WeakValueDictionary[bytes, PodShape] = WeakValueDictionary()


def shared_labels(labels: dict[str, str] | None) -> Labels:
    key = frozenset(labels.items() if labels else ())
    found = _labels.get(key)
    if found is None:
        found = _labels[key] = Labels(labels or {})
    return found


def shared_shape(spec: Obj, resized: Obj | None = None) -> PodShape:
    key = _canonical((spec, resized or None))
    found = _shapes.get(key)
    if found is None:
        found = _shapes[key] = PodShape(spec, resized or {})
    return found


class Owner(NamedTuple):
    kind: str  # its key
    name: str


class ClaimUse(msgspec.Struct, frozen=True, gc=False):
    """One entry of `spec.resourceClaims`. `claim` is empty while a template's claim has not been made yet."""

    name: str
    claim: str
    template: str


class Pod(msgspec.Struct, eq=False, gc=False):
    """An immutable pod. Where a simulation puts it is kept by the cluster, not here."""

    namespace: str
    name: str
    node: str
    labels: Labels
    shape: PodShape
    own_spec: Obj  # resourceClaims, volumes and hostname
    metadata: Obj  # the rest: uid, annotations, ownerReferences, timestamps
    status: Obj
    _owner: Owner | UnsetType | None = UNSET  # read from the metadata when first asked for

    @classmethod
    def from_object(cls, obj: Obj, trimmed: bool = False) -> "Pod":
        """A trimmed object is from `trimmed_pod`."""
        try:
            metadata = scrub_pod_metadata(obj)
            spec = (narrow_pod_spec if trimmed else scrub_pod_spec)(obj.get("spec") or {})
            status = obj.get("status") or {}
            name = metadata.pop("name", None) or name_of(obj)
            states = _states_with_resources(status) if status else []
            if states and _is_infeasible(status):
                spec = _without_resize(spec, states)
            node = spec.pop("nodeName", None) or ""
            own_spec = {}
            for field in _OWN_SPEC:
                if field in spec:
                    own_spec[field] = spec.pop(field)
            return cls(
                namespace=metadata.pop("namespace", None) or "default",
                name=name,
                node=node,
                labels=shared_labels(metadata.pop("labels", None)),
                shape=shared_shape(spec, _resized(spec, states) if states else None),
                own_spec=own_spec,
                metadata=metadata,
                status=_kept_status(status) if status else {},
            )
        except InputError as error:
            raise error.within(obj=describe(obj)) from None

    def to_object(self) -> Obj:
        """The scrubbed object. `from_object` gives this pod back."""
        metadata = {"name": self.name, "namespace": self.namespace, **self.metadata}
        if self.labels:
            metadata["labels"] = dict(self.labels)
        spec = self.shape.spec | self.own_spec | ({"nodeName": self.node} if self.node else {})
        status = self.status
        if self.shape.resized:
            held = [{"name": name, "allocatedResources": value} for name, value in self.shape.resized.items()]
            status = status | {"containerStatuses": held}
        return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec, "status": status}

    def replace(self, **changes: Any) -> "Pod":
        if "metadata" in changes:
            changes["_owner"] = UNSET
        return msgspec.structs.replace(self, **changes)

    @property
    def key(self) -> tuple[str, str]:
        return (self.namespace, self.name)

    @property
    def full_name(self) -> str:
        return f"{self.namespace}/{self.name}"

    @property
    def finished(self) -> bool:
        return self.status.get("phase") in ("Succeeded", "Failed")

    @property
    def pending(self) -> bool:
        return not self.node and not self.finished

    @property
    def ready(self) -> bool:
        """Only false conditions are kept, so a pod without one is ready."""
        waiting = self.status.get("phase") == "Pending" or bool(self.status.get("conditions"))
        return not (waiting or self.finished or self.deleting)

    @property
    def deleting(self) -> bool:
        return bool(self.metadata.get("deletionTimestamp"))

    @property
    def uid(self) -> str:
        return self.metadata.get("uid") or ""

    @property
    def annotations(self) -> dict[str, str]:
        return self.metadata.get("annotations") or {}

    @property
    def volumes(self) -> list[Obj]:
        return self.own_spec.get("volumes") or []

    @property
    def owner(self) -> Owner | None:
        if self._owner is UNSET:
            reference = controller_of(self.metadata)
            self._owner = Owner(kind_key(reference), reference.get("name", "")) if reference else None
        return self._owner

    @property
    def claims(self) -> list[ClaimUse]:
        entries = self.own_spec.get("resourceClaims")
        if not entries:
            return []
        statuses = self.status.get("resourceClaimStatuses")
        made = {status.get("name"): status.get("resourceClaimName") for status in statuses} if statuses else {}
        uses = []
        for entry in entries:
            name, source = entry.get("name", ""), entry.get("source") or entry  # 1.30 nests the reference
            claim = source.get("resourceClaimName") or made.get(name) or ""
            uses.append(ClaimUse(name, claim, source.get("resourceClaimTemplateName") or ""))
        return uses


def _kept_status(status: Obj) -> Obj:
    kept = {}
    for field in _STATUS_KEPT:
        if field in status:
            kept[field] = status[field]
    for condition in status.get("conditions") or ():
        # Only a false condition says anything: why the pod is pending, or that it is not ready.
        if condition.get("status") == "False" and condition.get("type") in ("PodScheduled", "Ready"):
            fields = {key: condition[key] for key in ("type", "status", "reason", "message") if key in condition}
            kept.setdefault("conditions", []).append(fields)
    return kept


def _states_with_resources(status: Obj) -> list[Obj]:
    states = (*(status.get("containerStatuses") or ()), *(status.get("initContainerStatuses") or ()))
    return [state for state in states if "resources" in state or "allocatedResources" in state] if states else []


def _is_infeasible(status: Obj) -> bool:
    for condition in status.get("conditions") or ():
        if condition.get("reason") == "Infeasible":
            return True
    return status.get("resize") == "Infeasible"


def _without_resize(spec: Obj, states: list[Obj]) -> Obj:
    """A resize that the node can never grant holds nothing, so containers count as they run."""
    actual = {state.get("name"): {"resources": state["resources"]} for state in states if state.get("resources")}
    fields = [field for field in ("containers", "initContainers") if spec.get(field)]
    return spec | {field: [each | actual.get(each.get("name"), {}) for each in spec[field]] for field in fields}


def _resized(spec: Obj, states: list[Obj]) -> Obj:
    """What containers hold, where an in-place resize has left that different from their spec."""
    found = {}
    for state in states:
        held = (state.get("resources") or {}).get("requests")
        granted = state.get("allocatedResources")
        if held and granted and held != granted:
            held = held | {name: max(size, held.get(name, size), key=parse) for name, size in granted.items()}
        if held := held or granted:
            for container in (*(spec.get("containers") or ()), *(spec.get("initContainers") or ())):
                if container.get("name") == state.get("name") and held != dig(container, "resources", "requests"):
                    found[state["name"]] = held
    return found
