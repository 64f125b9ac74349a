"""Which of the kinds that Stowplan does not read are known to make no pods. Any other might, whatever it looks like."""

from planner.kube.meta import Obj, api_group, dig

# Whole API groups, with their subgroups.
_GROUPS = (
    # Kubernetes and OpenShift
    "policy rbac.authorization.k8s.io networking.k8s.io admissionregistration.k8s.io apiextensions.k8s.io",
    "apiregistration.k8s.io coordination.k8s.io discovery.k8s.io certificates.k8s.io apiserver.k8s.io events.k8s.io",
    "storage.k8s.io autoscaling.k8s.io route.openshift.io security.openshift.io image.openshift.io",
    "authorization.openshift.io console.openshift.io project.openshift.io",
    # Traffic
    "networking.x-k8s.io networking.istio.io security.istio.io telemetry.istio.io traefik.io traefik.containo.us",
    "linkerd.io projectcontour.io getambassador.io configuration.konghq.com k8s.nginx.org gateway.envoyproxy.io",
    "cilium.io projectcalico.org metallb.io externaldns.k8s.io networking.gke.io cloud.google.com elbv2.k8s.aws",
    # Secrets and policies
    "cert-manager.io external-secrets.io bitnami.com secrets-store.csi.x-k8s.io secrets.hashicorp.com kyverno.io",
    "gatekeeper.sh",
    # Monitoring, and the queues of other schedulers
    "monitoring.googleapis.com scheduling.volcano.sh scheduling.x-k8s.io scheduling.run.ai kueue.x-k8s.io",
    "cluster.open-cluster-management.io",
)
# Single kinds of groups that also have workloads.
_KINDS = {
    "": "ConfigMap Secret ServiceAccount Endpoints Event PodTemplate",
    "monitoring.coreos.com": "ServiceMonitor PodMonitor PrometheusRule Probe ScrapeConfig AlertmanagerConfig",
    "operator.victoriametrics.com": "VMServiceScrape VMPodScrape VMRule VMProbe",
    "grafana.integreatly.org": "GrafanaDashboard GrafanaDatasource GrafanaFolder",
    "opentelemetry.io": "Instrumentation",
    "keda.sh": "TriggerAuthentication ClusterTriggerAuthentication",
    "argoproj.io": "AnalysisTemplate ClusterAnalysisTemplate WorkflowTemplate ClusterWorkflowTemplate AppProject",
    "serving.knative.dev": "Route DomainMapping",
    "serving.kserve.io": "ClusterStorageContainer",
    "instancetype.kubevirt.io": "VirtualMachinePreference VirtualMachineClusterPreference",
    "karpenter.k8s.aws": "EC2NodeClass",
}
_SUFFIXES = tuple(f".{group}" for line in _GROUPS for group in line.split())


def is_harmless(obj: Obj) -> bool:
    group = api_group(obj)
    kind = str(obj.get("kind"))
    if (group, kind) == ("keda.sh", "ScaledObject"):  # it adds pods at once only if its minimum asks for them
        return dig(obj, "spec", "minReplicaCount") in (None, 0, 1)
    return kind in _KINDS.get(group, "").split() or f".{group}".endswith(_SUFFIXES)
