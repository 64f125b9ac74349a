"""What Kueue's Configuration changes about admission."""

from fractions import Fraction
from typing import NamedTuple

from planner.engine.kueue.reasons import QueueReason
from planner.kube.kinds import Obj, api_version, dig
from planner.kube.objects import ObjectSet
from planner.kube.quantity import parse
from planner.kube.selectors import Requirement, Selector, label_selector

FINAL_SHARE, INITIAL_SHARE = "LessThanOrEqualToFinalShare", "LessThanInitialShare"
NAME_LABEL = "kubernetes.io/metadata.name"

# The feature gates that bear on admission, each at the only value that we model: Kueue 0.19's default.
_GATES_ON = """
    PartialAdmission FlavorFungibility FlavorFungibilityPreserveScanProgress PrioritySortingWithinCohort
    FairSharingPreemptWithinNominal FairSharingPrioritizeNonBorrowing TopologyAwareScheduling TASProfileMixed
    TASMultiLayerTopology TASHandleOverlappingFlavors TASRecomputeAssignmentWithinSchedulingCycle ReclaimablePods
    KueueDRAIntegration KueueDRAIntegrationExtendedResource QuotaCheckStrategy LendingLimit LocalQueueDefaulting
"""
_GATES_OFF = """
    TASBalancedPlacement TASRespectNodeAffinityPreferred TASProfileLeastFreeCapacity SchedulerLibraryIntegration
    SchedulerTimestampPreemptionBuffer PriorityBoost PrioritizePreemptorWorkloads WorkloadPriorityClassDefaulting
    RecomputeAssignmentUponPreemptionTargetsOverlap
"""
_GATES = dict.fromkeys(_GATES_ON.split(), True) | dict.fromkeys(_GATES_OFF.split(), False)


class Transformation(NamedTuple):
    outputs: dict[str, Fraction]
    multiply_by: str
    replaces: bool


class Settings:
    def __init__(self, objects: ObjectSet) -> None:
        config: Obj = next(iter(objects.of("Configuration")), {})
        self.given = bool(config)
        older = api_version(config) == "v1beta1"  # where a section counts only if it says `enable`
        fair, ready = config.get("fairSharing"), config.get("waitForPodsReady") or {}
        if config:
            self.fair = fair is not None and (not older or bool(fair.get("enable")))
        else:  # Kueue reports a queue's share only while fair sharing is on
            self.fair = any(dig(queue, "status", "fairSharing") is not None for queue in objects.of("ClusterQueue"))
        self.strategies: list[str] = dig(fair, "preemptionStrategies") or [FINAL_SHARE, INITIAL_SHARE]
        self.by_past_usage = not config or config.get("admissionFairSharing") is not None
        self.blocks_until_ready = bool((not older or ready.get("enable")) and ready.get("blockAdmission", older))
        self.requeue_by_creation = dig(ready, "requeuingStrategy", "timestamp") == "Creation"

        self.manages_unlabelled = bool(config.get("manageJobsWithoutQueueName"))
        self.frameworks: list[str] | None = dig(config, "integrations", "frameworks")
        own = ("kube-system", config.get("namespace") or "kueue-system")
        self.namespaces: Selector | None = (Requirement(NAME_LABEL, "NotIn", own),)
        if config.get("managedJobsNamespaceSelector") is not None:
            self.namespaces = label_selector(config["managedJobsNamespaceSelector"])

        resources = config.get("resources") or {}
        self.ignores_uncovered = resources.get("quotaCheckStrategy") == "IgnoreUndeclared"
        self.excluded = tuple(resources.get("excludeResourcePrefixes") or ())
        self.transformations = {
            entry.get("input"): Transformation(
                {name: parse(factor) for name, factor in (entry.get("outputs") or {}).items()},
                entry.get("multiplyBy") or "",
                entry.get("strategy") == "Replace",
            )
            for entry in resources.get("transformations") or ()
        }
        mappings = resources.get("deviceClassMappings") or ()
        self.device_mappings: dict[str, Obj] = {name: m for m in mappings for name in m.get("deviceClassNames") or ()}
        self.doubts = tuple(
            QueueReason("unmodelled", f"the feature gate {gate}={str(value).lower()}")
            for gate, value in (config.get("featureGates") or {}).items()
            if _GATES.get(gate, value) != value
        )
