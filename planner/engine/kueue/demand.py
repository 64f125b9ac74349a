"""What Kueue charges for a pod: its requests, as defaults, devices and the Configuration change them."""

import math
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple
from weakref import WeakValueDictionary

import msgspec

from planner.engine.kueue.jobs import PodKind, TopologyRequest
from planner.engine.kueue.reasons import QueueReason
from planner.engine.kueue.settings import Settings
from planner.kube.admission import range_defaults
from planner.kube.devices.claims import read_claim_spec
from planner.kube.devices.classes import backing_classes, read_class
from planner.kube.kinds import Obj, dig, name_of, namespace_of
from planner.kube.objects import ObjectSet
from planner.kube.quantity import amounts
from planner.kube.requests import Amounts, container_limits, container_requests, pod_requests
from planner.kube.selectors import REQUIRED

_canonical = msgspec.json.Encoder(order="sorted").encode
_kinds: WeakValueDictionary[bytes, PodKind] = WeakValueDictionary()
_LISTS = ("initContainers", "containers")
_READ = ("resources", "overhead", "runtimeClassName", "resourceClaims", "nodeSelector", "tolerations", "affinity")


class TopologyDemand(NamedTuple):
    pods: PodKind
    held: QueueReason | None  # why Kueue will not consider it
    doubts: tuple[QueueReason, ...]


class Demands:
    def __init__(self, objects: ObjectSet, settings: Settings) -> None:
        self._objects, self._settings = objects, settings
        self._ranges: dict[str, list[tuple[str, Obj]]] = {}
        for obj in objects.of("LimitRange"):
            items = [(name_of(obj), item) for item in dig(obj, "spec", "limits") or ()]
            self._ranges.setdefault(namespace_of(obj), []).extend(items)
        classes = [read_class(obj) for obj in objects.of("DeviceClass")] if settings.device_mappings else []
        self._class_behind = {resource: found.name for resource, found in backing_classes(classes).items()}
        self._demands: dict[bytes, TopologyDemand] = {}

    def of(self, spec: Obj, namespace: str, topology: TopologyRequest | None) -> TopologyDemand:
        read = {field: spec[field] for field in _READ if spec.get(field)}
        for field in _LISTS:
            read[field] = [
                {"resources": container.get("resources") or {}, "restartPolicy": container.get("restartPolicy")}
                for container in spec.get(field) or ()
            ]
        local = namespace if namespace in self._ranges or "resourceClaims" in read else ""
        key = _canonical((read, local, topology))
        if key not in self._demands:
            self._demands[key] = self._work_out(read, namespace, topology)
        return self._demands[key]

    def _work_out(self, spec: Obj, namespace: str, topology: TopologyRequest | None) -> TopologyDemand:
        ranges = self._ranges.get(namespace, [])
        for field in _LISTS:
            for container in spec[field]:
                container["resources"] = _with_defaults(container["resources"], ranges)
        runtime = self._objects.get("RuntimeClass", spec.get("runtimeClassName", ""))
        if runtime and not spec.get("overhead"):
            spec["overhead"] = dig(runtime, "overhead", "podFixed")
        requests = pod_requests(spec)
        charged = self._transformed(requests)
        problems = [*_out_of_range(spec, ranges), *self._charge_devices(spec, namespace, requests, charged)]
        affinity = dig(spec, "affinity", "nodeAffinity", REQUIRED)
        placement: Obj = {field: spec[field] for field in ("nodeSelector", "tolerations") if field in spec}
        if affinity:
            placement["affinity"] = {"nodeAffinity": {REQUIRED: affinity}}
        parts = requests, charged, placement, topology
        doubts = tuple(problem for problem in problems if problem.code in ("unmodelled", "unread"))
        held = next((problem for problem in problems if problem not in doubts), None)
        return TopologyDemand(_kinds.setdefault(_canonical(parts), PodKind(*parts)), held, doubts)

    def _transformed(self, requests: Amounts) -> Amounts:
        settings = self._settings
        counted = {name: count for name, count in requests.items() if not name.startswith(settings.excluded)}
        charged = dict(counted)
        made: dict[str, Fraction] = {}
        for name in counted.keys() & settings.transformations.keys():
            outputs, by, replaces = settings.transformations[name]
            units = Fraction(counted[name], _scale(name)) * (Fraction(counted[by], _scale(by)) if by in counted else 1)
            for output, factor in outputs.items():
                made[output] = made.get(output, 0) + units * factor
            if replaces:
                del charged[name]
        for name, units in made.items():
            charged[name] = charged.get(name, 0) + max(0, math.ceil(units * _scale(name)))
        return charged

    def _charge_devices(self, spec: Obj, namespace: str, requests: Amounts, charged: Amounts) -> Iterator[QueueReason]:
        """Add the devices that come through DRA, under the names that the Configuration gives their classes."""
        mappings, wanted = self._settings.device_mappings, []
        for resource, device_class in self._class_behind.items():
            if requests.get(resource) and device_class in mappings:
                charged.pop(resource, None)
                wanted.append((device_class, requests[resource]))
        for entry in spec.get("resourceClaims") or ():
            yield from self._read_claim(entry, namespace, wanted)
        for device_class, count in wanted:
            mapping = mappings.get(device_class)
            if not self._settings.given:
                yield QueueReason("unread", "Kueue's Configuration", f"how to count the DeviceClass {device_class}")
            elif mapping is None:
                yield QueueReason("class-not-mapped", device_class)
            elif mapping.get("sources"):
                yield QueueReason("unmodelled", f"quota by counters or capacity, for the DeviceClass {device_class}")
            else:
                name = mapping.get("name") or ""
                charged[name] = charged.get(name, 0) + count

    def _read_claim(self, entry: Obj, namespace: str, wanted: list[tuple[str, int]]) -> Iterator[QueueReason]:
        """Add each of its requests that Kueue can count to `wanted`, as a class and a count."""
        name = (entry.get("source") or entry).get("resourceClaimTemplateName")
        if not name:
            yield QueueReason("claim-unsupported", entry.get("name") or "", "names a ResourceClaim, not a template")
            return
        template = self._objects.get("ResourceClaimTemplate", name, namespace)
        if template is None:
            yield QueueReason("no-claim-template", name, namespace)
            return
        for option, *others in read_claim_spec(dig(template, "spec", "spec")).requests:
            if option.admin:
                yield QueueReason("claim-unsupported", name, "asks for admin access")
            elif option.count is None:
                yield QueueReason("claim-unsupported", name, "asks for all devices")
            elif others or option.name != option.request:
                yield QueueReason("claim-unsupported", name, "asks for alternatives")
            else:
                wanted.append((option.device_class, option.count))


def _scale(resource: str) -> int:
    return 1000 if resource == "cpu" else 1


def _with_defaults(resources: Obj, ranges: list[tuple[str, Obj]]) -> Obj:
    """Unlike the API server, Kueue takes a LimitRange's default request before the container's own limit."""
    for _, item in ranges:
        if item.get("type") == "Container":
            requests, limits = range_defaults(item)
            resources = {
                "limits": limits | (resources.get("limits") or {}),
                "requests": requests | (resources.get("requests") or {}),
            }
    return resources


def _out_of_range(spec: Obj, ranges: list[tuple[str, Obj]]) -> Iterator[QueueReason]:
    containers = [(container_requests(each), container_limits(each)) for field in _LISTS for each in spec[field]]
    for requests, limits in containers:
        for resource, limit in limits.items():
            if requests[resource] > limit:
                yield QueueReason("bad-requests", "its own limit", resource, requests[resource], limit)
    for name, item in ranges:
        stated = {"Container": [each for pair in containers for each in pair], "Pod": [pod_requests(spec)]}
        least, most = amounts(item.get("min")), amounts(item.get("max"))
        for resource, count in (pair for each in stated.get(item.get("type") or "", ()) for pair in each.items()):
            raised = max(count, least.get(resource, count))
            bound = min(raised, most.get(resource, raised))
            if bound != count:
                yield QueueReason("bad-requests", f"LimitRange {name}", resource, count, bound)
