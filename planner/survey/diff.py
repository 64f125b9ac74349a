"""What changed between two snapshots, worked out from their surveys alone."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

import msgspec

from planner.engine.wording import capitalised, counted
from planner.kube.quantity import spoken
from planner.survey.results import NodeSummary, Stock, Summary, Totals

Value = int | float | str | None
Facts = dict[str, Value]

CSV_HEADER = ("scope", "name", "change", "field", "before", "after")
_FROM_PODS = frozenset({"cpu_used", "memory_used", "pods", "pending", "gpus_used"})
_FROM_LABELS = ("instance_type", "capacity_type")  # older snapshots lack them, and `labels` tells of a change
_USAGE = _FROM_PODS | {"gpus_free", "nics_free"}
_ON_ARRIVAL = ("pool", "model", "gpus", "cpu", "memory")  # what is said of a node that came or went
_LABELS = {
    "cpu": "CPU",
    "cpu_used": "CPU requested",
    "memory_used": "memory requested",
    "gpus": "GPUs",
    "gpus_used": "GPUs used",
    "gpus_free": "GPUs free",
    "nics": "NICs",
    "nics_free": "NICs free",
    "unschedulable": "unschedulable nodes",
    "pending": "pending pods",
}


class DiffSide(NamedTuple):
    summary: Summary
    kinds: Mapping[str, int]
    nodes: Sequence[NodeSummary]


class FieldChange(msgspec.Struct, gc=False):
    """CPU is in millicores and memory in bytes. None is absent or unknown."""

    field: str
    before: Value
    after: Value

    @property
    def label(self) -> str:
        return _LABELS.get(self.field, self.field)

    @property
    def text(self) -> str:
        """Such as "80 GiB → 96 GiB"."""
        return "changed" if self.field == "labels" else f"{self._say(self.before)} → {self._say(self.after)}"

    @property
    def only_value(self) -> str:
        return self._say(self.after if self.before is None else self.before)

    def _say(self, value: Value) -> str:
        if isinstance(value, int):
            return spoken(self.field.removesuffix("_used"), value)
        if isinstance(value, float):
            return f"{value:,.2f}".rstrip("0").rstrip(".")
        return "unknown" if value is None else value or "none"


class DiffEntry(msgspec.Struct, gc=False):
    name: str
    change: Literal["added", "removed", "changed", "usage"]  # usage: the same node, with other things running on it
    fields: list[FieldChange]


class SnapshotDiff(msgspec.Struct):
    summary: str
    totals: list[FieldChange]
    kinds: list[FieldChange]  # how many objects there are of each kind
    pools: list[DiffEntry]
    devices: list[DiffEntry]  # by model
    nodes: list[DiffEntry]

    def csv_rows(self) -> Iterator[tuple[Value, ...]]:
        for scope, fields in (("cluster", self.totals), ("objects", self.kinds)):
            yield from ((scope, "", "changed", item.field, item.before, item.after) for item in fields)
        for scope, changes in (("pool", self.pools), ("devices", self.devices), ("node", self.nodes)):
            for change in changes:
                yield from ((scope, change.name, change.change, f.field, f.before, f.after) for f in change.fields)


def diff_snapshots(before: DiffSide, after: DiffSide) -> SnapshotDiff:
    sides = (before, after)
    totals = _fields(*(_totals(side.summary.totals) | {"pending": side.summary.pending_count} for side in sides))
    counts = ({kind: side.kinds.get(kind, 0) for kind in sorted({*before.kinds, *after.kinds})} for side in sides)
    diff = SnapshotDiff(
        summary="",
        totals=totals,
        kinds=_fields(*counts),
        pools=_changes(*({pool.name: _totals(pool) for pool in side.summary.pools} for side in sides)),
        devices=_changes(*(_models(side.summary.totals.devices) for side in sides)),
        nodes=_node_changes(before.nodes, after.nodes),
    )
    pods_known = before.summary.pods_known and after.summary.pods_known
    if not pods_known:
        _leave_out_pods(diff)
    diff.summary = _sentence(diff) + ("" if pods_known else " Pods were forbidden, so their requests are not compared.")
    return diff


def _leave_out_pods(diff: SnapshotDiff) -> None:
    diff.totals = [item for item in diff.totals if item.field not in _FROM_PODS]
    for changes in (diff.pools, diff.nodes):
        for change in changes:
            change.fields = [item for item in change.fields if item.field not in _FROM_PODS]
        changes[:] = [change for change in changes if change.fields]


def _totals(totals: Totals) -> Facts:
    gpus, nics = totals.gpus, totals.nics
    plain = ("nodes", "unschedulable", "pods", "cpu", "cpu_used", "memory", "memory_used")
    return {name: getattr(totals, name) for name in plain} | {
        "gpus": gpus.total,
        "gpus_used": None if gpus.unknown else gpus.used,
        "gpus_free": None if gpus.unknown else gpus.free,
        "nics": nics.total,
        "nics_free": None if nics.unknown else nics.free,
    }


def _models(stocks: list[Stock]) -> dict[str, Facts]:
    return {
        stock.model + ("" if stock.model == stock.driver else f" ({stock.driver})"): {
            "total": stock.total,
            "used": None if stock.unknown else stock.used,
            "free": None if stock.unknown else stock.free,
            "unavailable": stock.unavailable,
        }
        for stock in stocks
    }


def _fields(before: Mapping[str, Value], after: Mapping[str, Value]) -> list[FieldChange]:
    pairs = ((field, before.get(field), after.get(field)) for field in before or after)
    return [FieldChange(field, old, new) for field, old, new in pairs if old != new]


def _one_sided(name: str, before: Facts, after: Facts) -> DiffEntry:
    fields = [item for item in _fields(before, after) if item.before or item.after]
    return DiffEntry(name, "added" if after else "removed", fields)


def _changes(before: Mapping[str, Facts], after: Mapping[str, Facts]) -> list[DiffEntry]:
    changes = []
    for name in sorted({*before, *after}):
        if name not in before or name not in after:
            changes.append(_one_sided(name, before.get(name, {}), after.get(name, {})))
        elif fields := _fields(before[name], after[name]):
            changes.append(DiffEntry(name, "changed", fields))
    return changes


def _node_changes(before: Sequence[NodeSummary], after: Sequence[NodeSummary]) -> list[DiffEntry]:
    old, new = ({node.name: node for node in nodes} for nodes in (before, after))
    changes = []
    for name in sorted({*old, *new}):
        if name not in old or name not in new:
            changes.append(_one_sided(name, _on_arrival(old.get(name)), _on_arrival(new.get(name))))
        elif old[name] != new[name] and (fields := _node_fields(old[name], new[name])):
            is_usage = all(each.field in _USAGE for each in fields)
            changes.append(DiffEntry(name, "usage" if is_usage else "changed", fields))
    return sorted(changes, key=lambda change: ("added", "removed", "changed", "usage").index(change.change))


def _on_arrival(node: NodeSummary | None) -> Facts:
    return {key: getattr(node, key) for key in _ON_ARRIVAL} if node else {}


def _node_fields(before: NodeSummary, after: NodeSummary) -> list[FieldChange]:
    changes = _fields(msgspec.structs.asdict(before), msgspec.structs.asdict(after))
    return [
        FieldChange("labels", None, None) if change.field == "labels_hash" else change
        for change in changes
        if change.field not in _FROM_LABELS
    ]


def _sentence(diff: SnapshotDiff) -> str:
    counts = Counter(change.change for change in diff.nodes)
    clauses = [f"{counted(count, 'node')} {change}" for change, count in counts.items() if change != "usage"]
    for item in diff.totals:
        if item.field in ("gpus_free", "pending") and None not in (item.before, item.after):
            subject = "free GPUs" if item.field == "gpus_free" else item.label
            clauses.append(f"{subject} went from {item.before:,} to {item.after:,}")
    if counts["usage"] and not clauses:
        clauses.append(f"usage changed on {counted(counts['usage'], 'node')}")
    if not clauses:
        changed = diff.totals or diff.kinds or diff.pools or diff.devices
        return "The nodes are the same, but other counts differ." if changed else "No count or node differs."
    sentence = "; ".join(clauses)
    return f"{capitalised(sentence)}."
