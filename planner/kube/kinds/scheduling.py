"""What steers the scheduler."""

from planner.kube.fields import AMOUNTS, ANY, LABELS, MAP, POD_TOLERATIONS, MapOf, flags, text
from planner.kube.record import Kind, fixed

_GROUP = "scheduling.k8s.io"
_PRIORITY = {"value": int, "globalDefault": bool, "preemptionPolicy": str}
_RUNTIME = {
    "handler": str,
    "overhead": {"podFixed": AMOUNTS},
    "scheduling": {"nodeSelector": LABELS, "tolerations": POD_TOLERATIONS},
}
_PLUGINS = [{"name": str, "weight": int}]
_EXTENDER = text("filterVerb prioritizeVerb preemptVerb bindVerb") | flags("ignorable")
# The arguments that the built-in plugins take. Those of other plugins may hold a token.
_ARGS = dict.fromkeys(
    (
        *("scoringStrategy", "ignoredResources", "ignoredResourceGroups", "resources", "shape", "addedAffinity"),
        *("hardPodAffinityWeight", "ignorePreferredTermsOfExistingPods", "defaultingType", "defaultConstraints"),
        *("minCandidateNodesPercentage", "minCandidateNodesAbsolute"),
    ),
    ANY,
)
_CONFIGURATION = {
    "percentageOfNodesToScore": int,
    "extenders": [_EXTENDER | {"managedResources": [{"name": str, "ignoredByScheduler": bool}]}],
    "profiles": [
        {
            "schedulerName": str,
            "percentageOfNodesToScore": int,
            "plugins": MapOf({"enabled": _PLUGINS, "disabled": _PLUGINS}),
            "pluginConfig": [{"name": str, "args": _ARGS}],
        }
    ],
}

KINDS = [
    Kind("PriorityClass", _GROUP, "priorityclasses", False, _PRIORITY, immutable=fixed("value preemptionPolicy")),
    Kind("PodGroup", _GROUP, "podgroups", True, {"spec": MAP}),
    Kind("Workload", _GROUP, "workloads", True, {"spec": MAP}),
    Kind("RuntimeClass", "node.k8s.io", "runtimeclasses", False, _RUNTIME, immutable=fixed("handler")),
    Kind("KubeSchedulerConfiguration", "kubescheduler.config.k8s.io", "", False, _CONFIGURATION, nameless=True),
]
