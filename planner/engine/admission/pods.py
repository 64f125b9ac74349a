"""A new pod as the API server would store it, by its built-in plugins and those that the snapshot shows are on."""

from collections.abc import Callable
from functools import cached_property

from planner.engine.admission.injection import SamplePod, injected
from planner.engine.cluster.owners import owners_of
from planner.engine.events import Notice
from planner.engine.kubelet import multus
from planner.engine.kueue.steering import without_flavors
from planner.engine.scheduler.queue import Entry
from planner.engine.world import World
from planner.kube.admission import Hidden, PodRefused, admitted_shape, readmitted_spec
from planner.kube.kinds import Obj, annotations_of, dig
from planner.kube.objects import ObjectSet
from planner.kube.pods import ClaimUse, Pod, PodShape, shared_shape
from planner.kube.selectors import tolerated
from planner.kube.workloads import pod_sets, workload_record

PROJECT_SELECTOR = "openshift.io/node-selector"
_NODE_SELECTORS = ("scheduler.alpha.kubernetes.io/node-selector", PROJECT_SELECTOR)
# GKE, EKS and AKS all run ExtendedResourceToleration.
_MANAGED_LABELS = ("cloud.google.com/gke-nodepool", "eks.amazonaws.com/nodegroup", "kubernetes.azure.com/cluster")
_MANAGED_VERSIONS = ("-gke.", "-eks-")


class PodAdmission:
    def __init__(self, world: World, notice: Callable[[Notice], None]) -> None:
        self.world, self._notice = world, notice
        self._admitted: dict[tuple[object, ...], PodShape | PodRefused | Hidden] = {}

    def admit(self, obj: Obj, sample: SamplePod | None = None) -> Entry:
        """`sample` is a running pod of the same workload, which shows what webhooks add."""
        objects = self.world.cluster.objects
        if dig(obj, "metadata", "annotations"):
            for warning in multus.network_warnings(obj, objects):
                self._notice(Notice("warning", detail=warning))
            obj = multus.inject(obj, objects)
        pod = Pod.from_object(obj | {"status": None} if "status" in obj else obj)
        return _settled(Entry(pod), self._with_injections(pod, sample) if sample else self._shape(pod))

    def again(self, entry: Entry) -> Entry:
        """For a pod that is made again as it was. The rules may have changed since it was first admitted."""
        pod, objects = entry.pod, self.world.cluster.objects
        key = ("again", pod.shape, pod.namespace, *pod.annotations)
        if key not in self._admitted:
            try:
                spec = readmitted_spec(pod, objects, self.world.snapshot)
                spec = spec | _by_namespace(spec, objects.get("Namespace", pod.namespace))
                self._admitted[key] = pod.shape if spec == pod.shape.spec else shared_shape(spec)
            except (PodRefused, Hidden) as refusal:
                self._admitted[key] = refusal.with_traceback(None)
        if pod.status and (outdated := {use.name for use in pod.claims if self._is_outdated(use, pod.namespace)}):
            kept = [each for each in pod.status["resourceClaimStatuses"] if each.get("name") not in outdated]
            entry.pod = pod.replace(status={"resourceClaimStatuses": kept})
        return _settled(entry, self._admitted[key])

    def _is_outdated(self, use: ClaimUse, namespace: str) -> bool:
        """Whether the template that a claim was made from has since been replaced or deleted."""
        devices = self.world.devices
        if not use.template or (claim := devices.claims.get((namespace, use.claim))) is None:
            return False
        if template := devices.library["ResourceClaimTemplate"].get((namespace, use.template)):
            return bool(dig(template, "spec", "spec") != claim.obj.get("spec"))
        return self.world.snapshot.lists("ResourceClaimTemplate")

    def _shape(self, pod: Pod) -> PodShape | PodRefused | Hidden:
        key = (pod.shape, pod.namespace, pod.labels, *pod.annotations)
        if key not in self._admitted:
            self._admitted[key] = self._by_plugins(pod, self.world.cluster.objects)
        return self._admitted[key]

    def _with_injections(self, pod: Pod, sample: SamplePod) -> PodShape | PodRefused | Hidden:
        snapshot = self.world.snapshot
        metadata = (sample.template.get("metadata") or {}) | {"name": pod.name, "namespace": pod.namespace}
        written = Pod.from_object(multus.inject(sample.template | {"metadata": metadata}, snapshot))
        expected = self._by_plugins(written, snapshot)
        baseline = expected if isinstance(expected, PodShape) else written.shape
        spec, added = injected(pod, without_flavors(sample.pod.shape.spec, snapshot), baseline.spec)
        if added:
            self._notice(Notice("injected", sample.pod.full_name, ", ".join(added)))
        outcome = self._shape(pod.replace(shape=shared_shape(spec)))
        # The running pod proves that its class exists, where the snapshot could not show that.
        unseen = isinstance(outcome, Hidden) or (isinstance(outcome, PodRefused) and not snapshot.of("PriorityClass"))
        if unseen and not isinstance(expected, PodShape) and expected.args == getattr(outcome, "args", None):
            stored = {field: sample.pod.shape.spec.get(field) for field in ("priority", "preemptionPolicy", "overhead")}
            return shared_shape(spec | {field: value for field, value in stored.items() if value is not None})
        return outcome

    def _by_plugins(self, pod: Pod, objects: ObjectSet) -> PodShape | PodRefused | Hidden:
        try:
            shape = admitted_shape(pod, objects)
            added = _by_namespace(shape.spec, objects.get("Namespace", pod.namespace)) | self._tolerations(shape)
        except (PodRefused, Hidden) as refusal:
            return refusal.with_traceback(None)
        return shared_shape(shape.spec | added) if added else shape

    def _tolerations(self, shape: PodShape) -> Obj:
        own = shape.spec.get("tolerations") or []
        wanted = [_toleration(name) for name in sorted(shape.extended)]
        if not wanted:
            return {}
        taints = {taint.get("key") for taints, _ in self.world.cluster.nodes.taint_groups for taint in taints}
        needed = [each for each in wanted if each["key"] in taints and not tolerated(each, own)]
        return {"tolerations": [*own, *needed]} if needed and self._tolerates_resources else {}

    @cached_property
    def _tolerates_resources(self) -> bool:
        """Whether ExtendedResourceToleration is on. Running pods tell best, and else the cloud that the nodes name."""
        snapshot, seen, shown = self.world.snapshot, set(), False
        for pod in snapshot.pods.values():
            if pod.shape not in seen:
                seen.add(pod.shape)
                for name in pod.shape.extended:
                    has = _toleration(name) in (pod.shape.spec.get("tolerations") or ())
                    shown = shown or (has and _not_written(snapshot, pod, _toleration(name)))
        nodes = self.world.cluster.nodes
        versions = {str(dig(node, "status", "nodeInfo", "kubeletVersion")) for node in nodes.objects}
        return (
            shown
            or any(nodes.domains(label).values for label in _MANAGED_LABELS)
            or any(mark in version for mark in _MANAGED_VERSIONS for version in versions)
        )


def named_as(name: str, obj: Obj, admitted: Entry) -> Entry:
    """The entry for a drafted pod that differs from an admitted one only in its name and those of its claims."""
    own_spec = admitted.pod.own_spec
    if "resourceClaims" in own_spec:
        own_spec = own_spec | {"resourceClaims": obj["spec"]["resourceClaims"]}
    return Entry(admitted.pod.replace(name=name, own_spec=own_spec), refused=admitted.refused)


def _settled(entry: Entry, outcome: PodShape | PodRefused | Hidden) -> Entry:
    if isinstance(outcome, PodRefused):
        entry.refused = ("error", f"the API server would not create it: {outcome}")
    elif isinstance(outcome, Hidden):
        entry.refused = ("unknown", str(outcome))
    elif outcome is not entry.pod.shape:
        entry.pod = entry.pod.replace(shape=outcome)
    return entry


def _toleration(resource: str) -> Obj:
    return {"key": resource, "operator": "Exists", "effect": "NoSchedule"}


def _not_written(snapshot: ObjectSet, pod: Pod, toleration: Obj) -> bool:
    """Whether the pod's template is known, and lacks the toleration."""
    found = (owner.find(snapshot) for owner in owners_of(snapshot, pod))
    owner = next((obj for obj in found if obj and workload_record(obj)), None)
    specs = [each.template["spec"] for each in pod_sets(owner, snapshot)] if owner else []
    return bool(specs) and not any(toleration in (spec.get("tolerations") or ()) for spec in specs)


def namespace_selector(namespace: Obj | None, *annotations: str) -> dict[str, str]:
    written = [annotations_of(namespace).get(name) or "" for name in annotations] if namespace else []
    pairs = (term.partition("=") for text in written for term in text.split(",") if "=" in term)
    return {key.strip(): value.strip() for key, _, value in pairs}


def _by_namespace(spec: Obj, namespace: Obj | None) -> Obj:
    """The fields that its namespace gives a pod."""
    if dig(namespace, "status", "phase") == "Terminating":
        raise PodRefused("its namespace is being deleted")
    required = namespace_selector(namespace, *_NODE_SELECTORS)
    own = spec.get("nodeSelector") or {}
    for key, value in required.items():
        if own.get(key, value) != value:
            raise PodRefused(f"its nodeSelector for {key} conflicts with that of its namespace")
    return {"nodeSelector": own | required} if required else {}
