"""What a snapshot offers a claim: its classes, the attributes of their devices, and how many match."""

import re
from functools import cached_property

import msgspec

from planner.engine.dra.catalog import CatalogAttribute, MatchCount, count_matches
from planner.engine.dra.matching import MATCH, Matcher
from planner.inventory import selectors as inventory
from planner.inventory.models import Snapshot
from planner.kube.devices.capacity import read_capacities
from planner.kube.devices.slices import Device, Where, show_scalar
from planner.scenarios import claims

# Taints that say a node is not for ordinary work, which no example should tolerate.
_SYSTEM_TAINTS = ("node.kubernetes.io/", "node-role.kubernetes.io/", "node.cloudprovider.", "ToBeDeleted")


class DevicesOnOffer:
    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.catalog = inventory.device_catalog(snapshot)
        self._attributes: dict[str, dict[str, CatalogAttribute]] = {}

    @cached_property
    def classes(self) -> dict[str, MatchCount]:
        """Those with a free device first, and of those the GPUs'. Kubernetes 1.30 has no requests to build."""
        if self.catalog.version < (1, 31):
            return {}
        counts = {each.name: self.matches(each.name, []) for each in self.catalog.classes}
        order = sorted(counts, key=lambda name: (counts[name].free == 0, self.category(name) != "gpu", name))
        return {name: counts[name] for name in order}

    def category(self, device_class: str) -> str:
        """gpu, nic, cpu or other."""
        drivers = next((each.drivers for each in self.catalog.classes if each.name == device_class), [])
        stocks = self.snapshot.typed_summary.totals.devices
        return next((stock.category for stock in stocks if stock.driver in drivers), "other")

    def matches(self, device_class: str, expressions: list[str]) -> MatchCount:
        return count_matches(self.catalog, device_class, expressions)

    def attributes(self, device_class: str) -> dict[str, CatalogAttribute]:
        """The attributes and capacities of a class's devices, each with only the values that those have."""
        if device_class not in self._attributes:
            self._attributes[device_class] = self._find_attributes(device_class)
        return self._attributes[device_class]

    def _find_attributes(self, device_class: str) -> dict[str, CatalogAttribute]:
        chosen = next((each for each in self.catalog.classes if each.name == device_class), None)
        if chosen is None:
            return {}
        devices = [
            Device(kind.driver, "", "", Where(), kind.attributes, read_capacities(kind.capacity), kind.shareable)
            for kind in self.catalog.kinds
        ]
        verdicts = Matcher(devices, self.catalog.version).verdicts(tuple(chosen.selectors)).tolist()
        values: dict[str, set[str]] = {}
        for device in (device for device, verdict in zip(devices, verdicts, strict=True) if verdict == MATCH):
            for name, attribute in device.attributes.items():
                values.setdefault(device.qualified(name), set()).update(show_scalar(v) for _, v in attribute.values)
            for capacity in device.capacities:
                values.setdefault(device.qualified(capacity.name), set()).add(capacity.written)
        found = {}
        for each in self.catalog.attributes:
            if each.name in values:
                own = [value for value in each.values if value in values[each.name]]
                rest = sorted(values[each.name].difference(own))
                found[each.name] = msgspec.structs.replace(each, values=own + rest)
            elif not each.counted and set(each.drivers) & set(chosen.drivers):
                found[each.name] = each
        return found

    def shared_attributes(self, device_classes: list[str]) -> list[str]:
        """What a matchAttribute constraint across these classes can name."""
        names = [
            {name for name, attribute in self.attributes(each).items() if attribute.type != "quantity"}
            for each in device_classes
        ]
        return sorted(set.intersection(*names)) if names else []

    def selector(self, device_class: str, name: str, operator: str, value: str) -> str:
        """A condition as CEL, guarded only if some of the class's devices would otherwise make it fail."""
        kind = self.attributes(device_class)[name].type
        plain = claims.selector(name, kind, operator, value)
        if self.matches(device_class, [plain]).error:
            return claims.selector(name, kind, operator, value, guarded=True)
        return plain

    @cached_property
    def taints(self) -> list[str]:
        """The keys of the taints that reserve nodes with devices."""
        rows = self.snapshot.nodes.exclude(gpus=0, nics=0).exclude(taints="")
        written = rows.order_by().values_list("taints", flat=True).distinct()[:50]
        keys = {re.split("[=:]", taint)[0] for text in written for taint in re.split(r"[,\s]+", text)}
        return sorted(key for key in keys if key and not key.startswith(_SYSTEM_TAINTS))
