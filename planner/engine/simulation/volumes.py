"""Volume claims that are made for a pod: its ephemeral ones, and a StatefulSet's."""

from collections.abc import Callable

from planner.engine.admission.quota import Quotas
from planner.engine.scheduler.volumes import volume_of
from planner.kube.admission import admit_volume_claim
from planner.kube.kinds import Obj, dig
from planner.kube.pods import Pod

Note = Callable[[str, str, str], None]
_CLAIM = "PersistentVolumeClaim"


def create_claim(quotas: Quotas, template: Obj, name: str, namespace: str, note: Note) -> None:
    """A claim that exists keeps its volume."""
    cluster = quotas.world.cluster
    if cluster.objects.get(_CLAIM, name, namespace):
        return
    metadata = (template.get("metadata") or {}) | {"name": name, "namespace": namespace}
    claim = admit_volume_claim(template | {"apiVersion": "v1", "kind": _CLAIM, "metadata": metadata}, cluster.objects)
    if excess := quotas.charge_object(claim):
        note("over-quota", f"{_CLAIM} {namespace}/{name}", str(excess))
    else:
        cluster.put(claim)


def create_own_claims(quotas: Quotas, pod: Pod, note: Note) -> None:
    for volume in pod.volumes:
        if template := dig(volume, "ephemeral", "volumeClaimTemplate"):
            create_claim(quotas, template, f"{pod.name}-{volume.get('name')}", pod.namespace, note)


def delete_own_claims(quotas: Quotas, pod: Pod) -> None:
    """An ephemeral claim goes with its pod, and its volume is never bound again."""
    cluster = quotas.world.cluster
    for volume in pod.volumes:
        if "ephemeral" not in volume:
            continue
        if claim := cluster.objects.get(_CLAIM, f"{pod.name}-{volume.get('name')}", pod.namespace):
            quotas.release_object(claim)
            for obj in filter(None, (volume_of(cluster.objects, claim), claim)):
                cluster.delete(obj)
