"""Which template each running pod was made from, as far as the snapshot tells."""

from planner.engine.admission.injection import SamplePod
from planner.engine.cluster.owners import TEMPLATE_HASH, Ref
from planner.engine.world import World
from planner.kube.kinds import Obj, dig, labels_of
from planner.kube.pods import Pod
from planner.kube.requests import container_requests
from planner.kube.templates import same_template, template_hash

REVISION_HASH = "controller-revision-hash"
_STATED_WHOLE = ("affinity", "topologySpreadConstraints", "priorityClassName", "runtimeClassName", "schedulerName")


class Revisions:
    """The templates of a Deployment, StatefulSet or DaemonSet, by the label that their pods carry."""

    def __init__(self, world: World, ref: Ref) -> None:
        self.key = TEMPLATE_HASH if ref.kind == "Deployment" else REVISION_HASH
        self.templates: dict[str, Obj] = {}
        self.unsure = False  # whether a template was taken as unchanged although its env and arguments are unknown
        self._ref = ref
        stored = ref.find(world.snapshot)
        for child in world.owners.children_of(ref):
            obj = child.find(world.snapshot)
            if template := dig(obj, "spec", "template") or dig(obj, "data", "spec", "template"):
                self.templates[self.label_of_child(child)] = template
        self._pods: dict[str, Pod] = {}
        for pod in world.owners.pods_under(ref):
            if pod.node or self.label_of(pod) not in self._pods:
                self._pods[self.label_of(pod)] = pod
        # Without the objects that record revisions, the pods that look the part have the workload's own template.
        template = dig(stored, "spec", "template")
        latest = dig(stored, "status", "updateRevision")
        for label, pod in self._pods.items():
            alone = len(self._pods) == 1 and not self.templates
            looks_the_part = label == latest if latest and label else alone or has_images(pod, template or {})
            if template and looks_the_part:
                self.templates.setdefault(label, template)
        self._has_templates = bool(self.templates or template)

    def label_of(self, pod: Pod) -> str:
        owner = pod.owner
        if self._ref.kind == "Deployment" and owner:
            return owner.name.removeprefix(f"{self._ref.name}-")
        return pod.labels.get(self.key, "")

    def label_of_child(self, child: Ref) -> str:
        return child.name if self._ref.kind == "StatefulSet" else child.name.removeprefix(f"{self._ref.name}-")

    def labels_for(self, template: Obj) -> list[str]:
        """Of the revisions that have this template. The first is for new pods, and may be a new revision."""
        verdicts = {
            label: known is template or same_template(known, template) for label, known in self.templates.items()
        }
        for label, pod in self._pods.items():  # of a snapshot with no template at all, such as one of only pods
            if (
                not self._has_templates
                and label not in verdicts
                and has_images(pod, template)
                and carries(pod, template)
            ):
                self.templates[label], verdicts[label] = template, None
        self.unsure |= None in verdicts.values()
        if found := [label for label, same in verdicts.items() if same is not False]:
            return sorted(found, key=lambda label: (label not in self._pods, not verdicts[label]))
        label = template_hash(template)
        if self._ref.kind == "StatefulSet":
            label = f"{self._ref.name}-{label}"
        self.templates[label] = template
        return [label]

    def sample(self) -> SamplePod | None:
        known = [SamplePod(pod, self.templates[label]) for label, pod in self._pods.items() if label in self.templates]
        return max(known, key=lambda each: each.pod.metadata.get("creationTimestamp") or "", default=None)


def has_images(pod: Pod, template: Obj) -> bool:
    running = {(each.get("name"), each.get("image")) for each in pod.shape.containers}
    return all((each.get("name"), each.get("image")) in running for each in dig(template, "spec", "containers") or ())


def carries(pod: Pod, template: Obj) -> bool:
    """Whether a pod still has all that its template says about where it may run."""
    wrote = template.get("spec") or {}
    has = pod.shape.spec
    running = {each.get("name"): each for each in pod.shape.containers}
    for container in (*(wrote.get("initContainers") or ()), *(wrote.get("containers") or ())):
        same = running.get(container.get("name"))
        if same is None or (
            container.get("resources") != same.get("resources")
            and not container_requests(container).items() <= container_requests(same).items()
        ):
            return False
    return (
        not (pod.shape.resized or wrote.get("nodeName") or wrote.get("schedulingGates"))
        and all(wrote[field] == has.get(field) for field in _STATED_WHOLE if wrote.get(field))
        and (wrote.get("nodeSelector") or {}).items() <= (has.get("nodeSelector") or {}).items()
        and all(each in (has.get("tolerations") or ()) for each in wrote.get("tolerations") or ())
        and labels_of(template).items() <= pod.labels.items()
    )
