"""OpenShift's tuning of nodes."""

from planner.kube.fields import MapOf, text
from planner.kube.record import Kind

_PROFILE = {
    "cpu": text("reserved isolated shared ovsDpdk"),
    "numa": text("topologyPolicy"),
    "nodeSelector": MapOf(str),
    "workloadHints": {"mixedCpus": bool},
}
KINDS = [Kind("PerformanceProfile", "performance.openshift.io", "performanceprofiles", False, {"spec": _PROFILE})]
