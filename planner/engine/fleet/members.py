"""A hub's managed clusters and their add-on scores, as placements read them."""

from datetime import datetime
from typing import NamedTuple

from planner.engine.fleet import amounts, schema
from planner.kube.errors import InputError
from planner.kube.kinds import Obj, describe, name_of
from planner.kube.versions import parse_time


class Member(NamedTuple):
    """A ManagedCluster, with what placements read from it."""

    name: str
    labels: dict[str, str]
    claims: dict[str, str]
    taints: tuple[schema.ClusterTaint, ...]
    allocatable: dict[str, float]  # cpu and memory, where the cluster also reports their capacity
    deleting: bool
    typed: schema.ManagedCluster
    obj: Obj


def read_member(obj: Obj) -> Member:
    cluster = schema.read(obj, schema.ManagedCluster)
    status = cluster.status
    try:
        ranked = [name for name in ("cpu", "memory") if name in status.allocatable and name in status.capacity]
        allocatable: dict[str, float] = {name: amounts.approximate(status.allocatable[name]) for name in ranked}
    except InputError as error:
        raise error.within(obj=describe(obj), field="status.allocatable") from None
    for index, taint in enumerate(cluster.spec.taints):
        _time(taint.time_added, obj, f"spec.taints[{index}].timeAdded")
    claims = {claim.name: claim.value for claim in status.cluster_claims}
    deleting = bool(cluster.metadata.deletion_timestamp)
    return Member(
        name_of(obj), cluster.metadata.labels, claims, cluster.spec.taints, allocatable, deleting, cluster, obj
    )


def _time(text: str, obj: Obj, field: str) -> datetime | None:
    try:
        return parse_time(text) if text else None
    except InputError as error:
        raise error.within(obj=describe(obj), field=field) from None


class Scores(NamedTuple):
    """An AddOnPlacementScore."""

    values: dict[str, int]
    valid_until: datetime | None

    def expired(self, now: datetime) -> bool:
        return self.valid_until is not None and now > self.valid_until


def read_scores(obj: Obj) -> Scores:
    status = schema.read(obj, schema.AddOnPlacementScore).status
    until = _time(status.valid_until, obj, "status.validUntil")
    return Scores({score.name: score.value for score in status.scores}, until)
