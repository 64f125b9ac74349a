"""Turn a draft's Pods and workloads into queue entries, as their controllers and the API server would."""

from collections.abc import Iterator
from itertools import count, islice

from planner.engine.cluster.state import Cluster
from planner.engine.kubelet import multus
from planner.engine.results import Options
from planner.engine.scheduler.gangs import Gang
from planner.engine.scheduler.queue import Entry
from planner.engine.simulation.changes import Edit
from planner.engine.simulation.running import in_keeping_order, pods_by_owner
from planner.kube.admission import Hidden, Refused, admitted_shape
from planner.kube.errors import InputError
from planner.kube.kinds import Obj, describe, dig, name_of, namespace_of
from planner.kube.objects import Key
from planner.kube.pods import Labels, Owner, Pod, PodShape
from planner.kube.scrub import scrub
from planner.kube.templates import same_template
from planner.kube.workloads import MAX_PODS, TRAINING_KINDS, PodSet, is_suspended, pod_sets

_QUEUE_LABEL = "kueue.x-k8s.io/queue-name"
_DAEMON_TOLERATIONS = [
    {"key": f"node.kubernetes.io/{name}", "operator": "Exists"}
    for name in ("not-ready", "unreachable", "disk-pressure", "memory-pressure", "pid-pressure", "unschedulable")
]


class DraftedPods:
    """Also records in the edit which running pods the drafted ones replace."""

    def __init__(self, edit: Edit, cluster: Cluster, options: Options) -> None:
        self.edit, self.objects, self.cluster, self.options = edit, edit.objects, cluster, options
        self.assumptions: list[str] = []
        self._entries: dict[Key, Entry] = {}
        self._owned: dict[str, dict[Owner, list[Pod]]] = {}  # by namespace
        self._admitted: dict[tuple[PodShape, str, Labels], PodShape | Refused | Hidden] = {}

    def entries(self) -> list[Entry]:
        # An object written twice is applied twice, so the last one counts.
        latest = {(obj["kind"], namespace_of(obj), name_of(obj)): obj for obj in self.edit.runnable}
        bare = [(namespace, name) for kind, namespace, name in latest if kind == "Pod"]
        self._reserved = set(bare)
        for obj in latest.values():
            try:
                self._add_pod(obj) if obj["kind"] == "Pod" else self._add_workload(obj)
            except InputError as error:
                raise error.within(obj=describe(obj)) from None
            if len(self._entries) > MAX_PODS:
                raise InputError(f"the draft has more than the limit of {MAX_PODS:,} pods", obj=describe(obj))
        return list(self._entries.values())

    def _add_pod(self, obj: Obj) -> None:
        entry = self._admit(obj)
        key = entry.pod.key
        if key in self.objects.pods:
            self.edit.ended[key] = self.objects.pods[key]
        self._file(entry)

    def _add_workload(self, workload: Obj) -> None:
        kind, name, namespace = workload["kind"], name_of(workload), namespace_of(workload)
        existing = self.objects.get(kind, name, namespace)
        if existing and dig(workload, "spec", "replicas") is None and dig(existing, "spec", "replicas") is not None:
            workload = workload | {"spec": workload["spec"] | {"replicas": existing["spec"]["replicas"]}}
        sets, title = pod_sets(workload), f"{kind}/{name}"
        running = self._running(kind, name, namespace)
        kept = (
            running if running and existing and _same_pods(pod_sets(scrub(workload)), pod_sets(existing), kind) else []
        )
        if kind not in TRAINING_KINDS and kind != "DaemonSet":
            kept = kept[: sets[0].replicas]
        if kept:
            self.assumptions.append(
                f"{title} keeps {len(kept)} of its running pods. Env values and arguments are not compared, "
                "since a snapshot does not hold them."
            )
        self.edit.ended |= {pod.key: pod for pod in set(running) - set(kept)}
        self.objects.add(workload)
        self._warn_of_queues(workload, title)
        if kind == "DaemonSet":
            self._add_daemons(workload, sets[0], {pod.node for pod in kept})
        elif not (kept and kind in TRAINING_KINDS):
            for pod_set in sets:
                self._add_replicas(workload, pod_set, kept)

    def _running(self, kind: str, name: str, namespace: str) -> list[Pod]:
        if namespace not in self._owned:
            self._owned[namespace] = pods_by_owner(self.objects, namespace)
        pods = self._owned[namespace].get(Owner(kind, name), [])
        return in_keeping_order([pod for pod in pods if pod.key not in self.edit.ended], kind)

    def _add_replicas(self, workload: Obj, pod_set: PodSet, kept: list[Pod]) -> None:
        model = self._model(workload, pod_set)
        if kept:  # the new pods join the running ones' ReplicaSet
            labels = kept[0].labels if workload["kind"] == "Deployment" else model.pod.labels
            owners = {"ownerReferences": kept[0].metadata["ownerReferences"]}
            model.pod = model.pod.replace(labels=labels, metadata=model.pod.metadata | owners)
        if self.options.all_or_nothing or self.options.within or workload["kind"] in TRAINING_KINDS:
            title = "/".join(filter(None, (model.workload, pod_set.part)))
            model.gang = Gang(model.pod.namespace, title, None, self.options.within)
        for name in islice(
            self._free_names(model.pod.namespace, pod_set.prefix, len(kept)), pod_set.replicas - len(kept)
        ):
            pod = self._with_own_volumes(model.pod.replace(name=name), workload)
            self._file(Entry(pod, workload=model.workload, gang=model.gang, refused=model.refused))

    def _add_daemons(self, workload: Obj, pod_set: PodSet, covered: set[str]) -> None:
        spec = pod_set.template["spec"]
        spec = spec | {"tolerations": [*(spec.get("tolerations") or ()), *_DAEMON_TOLERATIONS]}
        model, nodes = (
            self._model(workload, pod_set._replace(template=pod_set.template | {"spec": spec})),
            self.cluster.nodes,
        )
        spec = model.pod.shape.spec
        wanted = nodes.names_in(nodes.required_by(spec) & ~nodes.repelling(spec.get("tolerations")))
        wanted = [node for node in wanted if node not in covered and node not in self.edit.removed_nodes]
        for node, name in zip(wanted, self._free_names(model.pod.namespace, pod_set.prefix, 0), strict=False):
            self._file(
                Entry(model.pod.replace(name=name), workload=model.workload, only_on=node, refused=model.refused)
            )

    def _model(self, workload: Obj, pod_set: PodSet) -> Entry:
        """The entry that each of a set's pods is a renamed copy of."""
        kind, name = workload["kind"], name_of(workload)
        written = pod_set.template.get("metadata") or {}
        metadata = {
            "name": pod_set.prefix,
            "namespace": namespace_of(workload),
            "labels": (written.get("labels") or {}) | pod_set.labels,
            "annotations": written.get("annotations") or {},
            "ownerReferences": [{"kind": kind, "name": name, "controller": True}],
        }
        entry = self._admit({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": pod_set.template["spec"]})
        entry.workload = f"{kind}/{name}"
        return entry

    def _admit(self, obj: Obj) -> Entry:
        if dig(obj, "metadata", "annotations"):
            self.edit.warnings += multus.network_warnings(obj, self.objects)
            obj = multus.inject(obj, self.objects)
        pod = Pod.from_object(obj | {"status": None} if "status" in obj else obj)
        key = (pod.shape, pod.namespace, pod.labels)
        if key not in self._admitted:
            try:
                self._admitted[key] = admitted_shape(pod, self.objects)
            except (Refused, Hidden) as refusal:
                self._admitted[key] = refusal
            if _QUEUE_LABEL in pod.labels:
                self._warn_of_queues(obj, f"Pod/{pod.name}")
        outcome = self._admitted[key]
        if isinstance(outcome, Refused):
            return Entry(pod, refused=("error", f"the API server would not create it: {outcome}"))
        if isinstance(outcome, Hidden):
            return Entry(pod, refused=("unknown", str(outcome)))
        return Entry(pod.replace(shape=outcome))

    def _file(self, entry: Entry) -> None:
        pod = entry.pod
        for volume in pod.volumes if pod.own_spec else ():
            if template := dig(volume, "ephemeral", "volumeClaimTemplate"):
                self._add_volume_claim(template, f"{pod.name}-{volume.get('name')}", pod.namespace)
        self._entries[pod.key] = entry

    def _with_own_volumes(self, pod: Pod, workload: Obj) -> Pod:
        """Each pod of a StatefulSet gets its own claims."""
        volumes = []
        for template in dig(workload, "spec", "volumeClaimTemplates") or ():
            name = f"{name_of(template)}-{pod.name}"
            self._add_volume_claim(template, name, pod.namespace)
            volumes.append({"name": name_of(template), "persistentVolumeClaim": {"claimName": name}})
        return pod.replace(own_spec=pod.own_spec | {"volumes": [*pod.volumes, *volumes]}) if volumes else pod

    def _add_volume_claim(self, template: Obj, name: str, namespace: str) -> None:
        metadata = (template.get("metadata") or {}) | {"name": name, "namespace": namespace}
        self.edit.add_volume_claim(
            template | {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": metadata}
        )

    def _free_names(self, namespace: str, prefix: str, first: int) -> Iterator[str]:
        for number in count(first):
            key = (namespace, f"{prefix}-{number}")
            running = key in self.objects.pods and key not in self.edit.ended and not self.objects.pods[key].finished
            if not (running or key in self._entries or key in self._reserved):
                yield key[1]

    def _warn_of_queues(self, obj: Obj, title: str) -> None:
        if queue := dig(obj, "metadata", "labels", _QUEUE_LABEL):
            self.edit.warnings.append(
                f"{title} waits in the Kueue queue {queue}. Stowplan does not model Kueue's quotas or flavors, "
                "and answers as if it were admitted."
            )
        elif is_suspended(obj):
            self.edit.warnings.append(f"{title} is suspended; the answer is for when it is resumed.")


def _same_pods(drafted: list[PodSet], running: list[PodSet], kind: str) -> bool:
    """A training job that changes size starts again."""
    if kind in TRAINING_KINDS and [s.replicas for s in drafted] != [s.replicas for s in running]:
        return False
    return all(
        same_template(new.template, old.template) is not False for new, old in zip(drafted, running, strict=True)
    )
