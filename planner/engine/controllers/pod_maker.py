"""Make a workload's pods from a template. A template is admitted once, and its pods are renamed copies."""

from collections.abc import Iterator, Sequence
from itertools import count

from msgspec.structs import replace

from planner.engine.admission.injection import SamplePod
from planner.engine.cluster.owners import Ref, parent_of
from planner.engine.controllers.revisions import carries
from planner.engine.scheduler.gangs import Gang
from planner.engine.scheduler.queue import Entry
from planner.engine.simulation import volumes
from planner.engine.simulation.reconciler import Vacancy
from planner.engine.simulation.state import Simulation
from planner.kube.errors import InputError
from planner.kube.kinds import Obj, annotations_of, labels_of, name_of
from planner.kube.pods import Pod, shared_labels
from planner.kube.workloads import MAX_PODS


class PodMaker:
    def __init__(self, sim: Simulation, owner: Ref) -> None:
        self.sim, self.owner, self.top = sim, owner, owner
        seen = {owner}
        while (parent := parent_of(self.top.find(sim.objects))) and parent not in seen and self.top not in sim.drafted:
            seen.add(parent)
            self.top = parent

    def model(self, template: Obj, labels: dict[str, str], sample: SamplePod | None, part: str | None = None) -> Entry:
        """With a `part`, even an empty one, the pods are a gang."""
        sim, options = self.sim, self.sim.options
        metadata = {
            "name": self.top.name,
            "namespace": self.owner.namespace,
            "labels": labels_of(template) | labels,
            "annotations": annotations_of(template),
            "ownerReferences": [self.owner.reference()],
        }
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": template.get("spec") or {}}
        entry = sim.admission.admit(pod, sample)
        # Pods that the draft does not ask for were wanted before it, like those that are pending.
        entry.workload = self.top.title
        entry.origin = "draft" if self.top in sim.drafted else "pending"
        if entry.origin == "draft" and (part is not None or options.all_or_nothing or options.within):
            entry.gang = Gang(
                self.owner.namespace, "/".join(filter(None, (entry.workload, part))), None, options.within
            )
        return entry

    def named(
        self, model: Entry, name: str, identity: dict[str, str] | None = None, claims: Sequence[Obj] = ()
    ) -> Entry:
        """`identity` has the labels that tell it from the others, and `claims` the templates of its volumes."""
        if len(self.sim.queue.entries) >= MAX_PODS + len(self.sim.world.owners.pending):
            raise InputError(f"the draft has more than the limit of {MAX_PODS:,} pods")
        pod = model.pod.replace(name=name)
        # Pods with the same labels are placed far faster, so a label that nothing selects by is left off.
        if identity and (selected := {key: value for key, value in identity.items() if self.sim.selects_by(key)}):
            pod = pod.replace(labels=shared_labels(pod.labels | selected))
        if claims:
            pod = self._with_volumes(pod, claims)
        return Entry(pod, model.origin, model.workload, gang=model.gang, refused=model.refused)

    def _with_volumes(self, pod: Pod, claims: Sequence[Obj]) -> Pod:
        """A claim template takes the place of the pod template's volume of that name."""
        own = {}
        for template in claims:
            claim = f"{name_of(template)}-{pod.name}"
            volumes.create_claim(self.sim.quotas, template, claim, pod.namespace, self.sim.note)
            own[name_of(template)] = {"name": name_of(template), "persistentVolumeClaim": {"claimName": claim}}
        mounted = [*own.values(), *(volume for volume in pod.volumes if volume.get("name") not in own)]
        return pod.replace(own_spec=pod.own_spec | {"volumes": mounted})

    def names(self, prefix: str, first: int = 0) -> Iterator[str]:
        """PREFIX-N, for each N that no pod has."""
        for number in count(first):
            key = (self.owner.namespace, f"{prefix}-{number}")
            taken = self.sim.objects.pods.get(key)
            if (taken is None or taken.finished) and key not in self.sim.reserved:
                yield key[1]

    def replacement(self, vacancy: Vacancy, template: Obj | None, made_from: Obj | None) -> Entry:
        """The pod's successor from `template`. `made_from` is the template that the pod itself had, if known."""
        pod = vacancy.pod
        if template is None or (made_from in (None, template) and carries(pod, template)):
            return self.sim.admission.again(vacancy.entry)
        sample = SamplePod(pod, made_from or template) if pod.node else None
        labels = {key: value for key, value in pod.labels.items() if key not in labels_of(template)}
        return self.in_place_of(vacancy, self.model(template, labels, sample))

    def in_place_of(self, vacancy: Vacancy, new: Entry) -> Entry:
        pod = new.pod.replace(name=vacancy.pod.name)
        return replace(vacancy.entry, pod=pod, refused=new.refused, only_on=new.only_on or vacancy.entry.only_on)
