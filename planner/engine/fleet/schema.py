"""The hub's kinds as typed objects, with the CRDs' defaults.

Reading checks only types. The rules attached by `rule` are for drafts, which no API server has seen yet.
"""

from typing import Annotated, Any, TypeVar

import msgspec

from planner.kube.errors import InputError
from planner.kube.kinds import OCM, Obj, describe
from planner.kube.typed import decode

SET_LABEL = f"{OCM}/clusterset"
PLACEMENT_LABEL = f"{OCM}/placement"
GROUP_INDEX_LABEL = f"{OCM}/decision-group-index"
GROUP_NAME_LABEL = f"{OCM}/decision-group-name"
DISABLE_ANNOTATION = f"{OCM}/experimental-scheduling-disable"
UNREACHABLE = f"{OCM}/unreachable"
AVAILABLE = "ManagedClusterConditionAvailable"
EFFECTS = ("NoSelect", "PreferNoSelect", "NoSelectIfNew")
BUILT_INS = ("Balance", "Steady", "ResourceAllocatableCPU", "ResourceAllocatableMemory")


def rule(**rules: Any) -> msgspec.Meta:
    """Any of: required, one_of, between, longest, time, quantity, and pattern (with `like`, its description)."""
    return msgspec.Meta(extra=rules)


_KEY = r"([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]"
_KEY_RULES = {"longest": 316, "pattern": _KEY, "like": "a key such as gpu or example.com/gpu"}
Required = Annotated[str, rule(required=True)]
RequiredKey = Annotated[str, rule(required=True, **_KEY_RULES)]
Time = Annotated[str, rule(time=True)]
Quantities = dict[str, Annotated[str | int | float, rule(quantity=True)]]


class HubStruct(msgspec.Struct, frozen=True, rename="camel"):
    pass


class Metadata(HubStruct, frozen=True):
    name: str = ""
    generate_name: str = ""
    namespace: str = ""
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}
    deletion_timestamp: Time = ""
    # Present in objects that were copied from a hub.
    creation_timestamp: Any = None
    deletion_grace_period_seconds: Any = None
    finalizers: Any = None
    generation: Any = None
    managed_fields: Any = None
    owner_references: Any = None
    resource_version: Any = None
    self_link: Any = None
    uid: Any = None


class Resource(HubStruct, frozen=True):
    api_version: str = ""
    kind: str = ""
    metadata: Metadata = Metadata()


class Expression(HubStruct, frozen=True):
    key: Required = ""
    operator: Required = ""
    values: tuple[str, ...] = ()


class ClaimSelector(HubStruct, frozen=True):
    match_expressions: tuple[Expression, ...] = ()


class LabelSelector(ClaimSelector, frozen=True):
    match_labels: dict[str, str] = {}


class ClusterTaint(HubStruct, frozen=True):
    key: RequiredKey = ""
    value: Annotated[str, rule(longest=1024)] = ""
    effect: Annotated[str, rule(required=True, one_of=EFFECTS)] = ""
    time_added: Time = ""

    def __str__(self) -> str:
        return f"{self.key}{'=' + self.value if self.value else ''}:{self.effect}"


class ClusterSpec(HubStruct, frozen=True):
    hub_accepts_client: bool = False
    lease_duration_seconds: int = 60
    managed_cluster_client_configs: Any = None
    taints: tuple[ClusterTaint, ...] = ()


class ClusterClaim(HubStruct, frozen=True):
    name: Annotated[str, rule(longest=253)] = ""
    value: Annotated[str, rule(longest=1024)] = ""


class ClusterVersion(HubStruct, frozen=True):
    kubernetes: str = ""


class ClusterStatus(HubStruct, frozen=True):
    allocatable: Quantities = {}
    capacity: Quantities = {}
    cluster_claims: tuple[ClusterClaim, ...] = ()
    conditions: tuple[Obj, ...] = ()
    managed_namespaces: Any = None
    version: ClusterVersion = ClusterVersion()


class ManagedCluster(Resource, frozen=True):
    spec: ClusterSpec = ClusterSpec()
    status: ClusterStatus = ClusterStatus()


class SetSelector(HubStruct, frozen=True):
    selector_type: Annotated[str, rule(one_of=("ExclusiveClusterSetLabel", "LabelSelector"))] = ""
    label_selector: LabelSelector | None = None


class SetSpec(HubStruct, frozen=True):
    cluster_selector: SetSelector = SetSelector()
    managed_namespaces: Any = None


class ManagedClusterSet(Resource, frozen=True):
    spec: SetSpec = SetSpec()
    status: Any = None


class BindingSpec(HubStruct, frozen=True):
    cluster_set: str = ""


class ManagedClusterSetBinding(Resource, frozen=True):
    spec: BindingSpec = BindingSpec()
    status: Any = None


class CelSelector(HubStruct, frozen=True):
    cel_expressions: tuple[str, ...] = ()


class GroupSelector(HubStruct, frozen=True):
    label_selector: LabelSelector = LabelSelector()
    claim_selector: ClaimSelector = ClaimSelector()


class ClusterSelector(GroupSelector, frozen=True):
    cel_selector: CelSelector = CelSelector()


class Predicate(HubStruct, frozen=True):
    required_cluster_selector: ClusterSelector = ClusterSelector()


class Toleration(HubStruct, frozen=True):
    key: Annotated[str, rule(**_KEY_RULES)] = ""
    operator: str = "Equal"
    value: Annotated[str, rule(longest=1024)] = ""
    effect: Annotated[str, rule(one_of=EFFECTS)] = ""
    toleration_seconds: int | None = None


class AddOn(HubStruct, frozen=True):
    resource_name: Required = ""
    score_name: Required = ""


class Coordinate(HubStruct, frozen=True):
    type: Annotated[str, rule(one_of=("BuiltIn", "AddOn"))] = "BuiltIn"
    built_in: str = ""
    add_on: AddOn | None = None


class Configuration(HubStruct, frozen=True):
    score_coordinate: Annotated[Coordinate | None, rule(required=True)] = None
    weight: Annotated[int, rule(between=(-10, 10))] = 1


class PrioritizerPolicy(HubStruct, frozen=True):
    mode: str = "Additive"
    configurations: tuple[Configuration, ...] = ()


class DecisionGroup(HubStruct, frozen=True):
    group_name: Annotated[
        str,
        rule(
            required=True,
            pattern=r"[a-zA-Z0-9][-A-Za-z0-9_.]{0,61}[a-zA-Z0-9]",
            like="2 to 63 letters, digits, '-', '_' or '.'",
        ),
    ] = ""
    group_cluster_selector: Annotated[GroupSelector, rule(required=True)] = GroupSelector()


class GroupStrategy(HubStruct, frozen=True):
    clusters_per_decision_group: Annotated[
        int | str, rule(pattern=r"(100|[1-9][0-9]?)%|[1-9][0-9]*", like="a number, or a share from 1% to 100%")
    ] = "100%"
    decision_groups: tuple[DecisionGroup, ...] = ()


class DecisionStrategy(HubStruct, frozen=True):
    group_strategy: GroupStrategy = GroupStrategy()


class SpreadConstraint(HubStruct, frozen=True):
    topology_key: RequiredKey = ""
    topology_key_type: Annotated[str, rule(required=True, one_of=("Label", "ClusterClaim"))] = ""
    max_skew: Annotated[int, rule(between=(1, 2**31 - 1))] = 1
    when_unsatisfiable: Annotated[str, rule(one_of=("DoNotSchedule", "ScheduleAnyway"))] = "ScheduleAnyway"


class SpreadPolicy(HubStruct, frozen=True):
    spread_constraints: Annotated[tuple[SpreadConstraint, ...], rule(longest=8)] = ()


class PlacementSpec(HubStruct, frozen=True):
    cluster_sets: tuple[str, ...] = ()
    number_of_clusters: Annotated[int | None, rule(between=(-(2**31), 2**31 - 1))] = None
    predicates: tuple[Predicate, ...] = ()
    tolerations: tuple[Toleration, ...] = ()
    prioritizer_policy: PrioritizerPolicy = PrioritizerPolicy()
    decision_strategy: DecisionStrategy = DecisionStrategy()
    spread_policy: SpreadPolicy = SpreadPolicy()
    sort_by: Annotated[str, rule(one_of=("ClusterName", "Score"))] = "ClusterName"
    score_rate_limit: Annotated[str, rule(pattern=r"[0-9]+[hms]", like="a duration such as 30s, 5m or 1h")] = "1m"


class PlacementStatus(HubStruct, frozen=True):
    conditions: tuple[Obj, ...] = ()
    decision_groups: Any = None
    last_score_update_time: Any = None
    number_of_selected_clusters: Any = None


class Placement(Resource, frozen=True):
    spec: Annotated[PlacementSpec, rule(required=True)] = PlacementSpec()
    status: PlacementStatus = PlacementStatus()


class Decision(HubStruct, frozen=True):
    cluster_name: Required = ""
    reason: str = ""
    score: int = 0


class DecisionStatus(HubStruct, frozen=True):
    decisions: tuple[Decision, ...] = ()


class PlacementDecision(Resource, frozen=True):
    status: DecisionStatus = DecisionStatus()


class Score(HubStruct, frozen=True):
    name: Required = ""
    value: Annotated[int, rule(required=True, between=(-100, 100))] = 0


class ScoreStatus(HubStruct, frozen=True):
    conditions: Any = None
    scores: tuple[Score, ...] = ()
    valid_until: Time = ""


class AddOnPlacementScore(Resource, frozen=True):
    status: ScoreStatus = ScoreStatus()


TYPES: dict[str, type[Resource]] = {kind.__name__: kind for kind in Resource.__subclasses__()}
R = TypeVar("R", bound=Resource)


def read(obj: Obj, kind: type[R]) -> R:
    try:
        return decode(obj, kind)
    except InputError as error:
        raise error.within(obj=describe(obj)) from None
