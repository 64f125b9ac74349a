"""Copies of a drafted pod, workload or claim, each with claims of its own."""

from dataclasses import replace

from planner.engine.scheduler.gangs import Gang
from planner.engine.scheduler.queue import Entry
from planner.engine.simulation.stage import Stage
from planner.engine.wording import listed
from planner.kube.admission import is_drafted
from planner.kube.errors import InputError
from planner.kube.kinds import Obj, dig, name_of, namespace_of
from planner.kube.pods import Pod
from planner.questions.simulate import claim_pod


class Subject:
    """The one thing in a draft that a question is about."""

    def __init__(self, stage: Stage) -> None:
        self.stage = stage
        self.entries = [entry for entry in stage.queue if entry.origin == "draft"]
        self.others = [entry for entry in stage.queue if entry.origin != "draft"]
        names = list(dict.fromkeys(entry.workload or f"Pod/{entry.pod.name}" for entry in self.entries))
        if not names:
            claims = [obj for obj in stage.edit.claims if obj["kind"] != "ResourceClaimParameters"]
            names = [f"{obj['kind']}/{name_of(obj)}" for obj in claims]
            self.entries = [Entry(_pod_for(obj)) for obj in claims]
        if len(names) != 1:
            held = f"it has {listed(names)}" if names else "it has none with a pod to place"
            raise InputError(f"this question needs a draft of one pod, workload or claim; {held}")
        if any(entry.only_on for entry in self.entries):
            raise InputError("a DaemonSet runs once on each node; simulate it instead", obj=names[0])
        self.name = names[0]
        self._claims = {(namespace_of(c), name_of(c)): c for c in stage.edit.claims if c["kind"] == "ResourceClaim"}

    def copy(self, number: int, within: str = "") -> tuple[Gang, list[Entry]]:
        """The pods of one copy. Its claims are put in the world's journal."""
        suffix = f"-copy-{number}"
        entries = [replace(entry, pod=self._copy(entry.pod, suffix), gang=None) for entry in self.entries]
        return Gang(entries[0].pod.namespace, self.name, None, within), entries

    def _copy(self, pod: Pod, suffix: str) -> Pod:
        if not pod.own_spec:
            return pod.replace(name=pod.name + suffix)
        own = dict(pod.own_spec)
        if "resourceClaims" in own:
            own["resourceClaims"] = [self._own_claim(use, pod.namespace, suffix) for use in own["resourceClaims"]]
        if "volumes" in own:
            own["volumes"] = [self._own_volume(volume, pod, suffix) for volume in own["volumes"]]
        return pod.replace(name=pod.name + suffix, own_spec=own)

    def _own_claim(self, use: Obj, namespace: str, suffix: str) -> Obj:
        """A claim from the snapshot stays shared between the copies."""
        claim = self._claims.get((namespace, (use.get("source") or use).get("resourceClaimName") or ""))
        if claim is None:
            return use
        self.stage.world.devices.put(_renamed(claim, name_of(claim) + suffix))
        return {"name": use.get("name"), "resourceClaimName": name_of(claim) + suffix}

    def _own_volume(self, volume: Obj, pod: Pod, suffix: str) -> Obj:
        cluster = self.stage.world.cluster
        name = (
            f"{pod.name}-{volume.get('name')}"
            if "ephemeral" in volume
            else dig(volume, "persistentVolumeClaim", "claimName")
        )
        claim = cluster.objects.get("PersistentVolumeClaim", name or "", pod.namespace)
        if claim is None or not is_drafted(claim):
            return volume
        cluster.put(_renamed(claim, name + suffix))
        return {"name": volume.get("name"), "persistentVolumeClaim": {"claimName": name + suffix}}


def assumptions_of(stage: Stage) -> list[str]:
    """A draft that shares a name with something running takes its place, and the answer counts that room."""
    ended = [pod.full_name for pod in stage.edit.ended.values() if pod.node and not pod.finished]
    return [*stage.assumptions, *([f"The draft first ends or replaces {listed(ended)}."] if ended else [])]


def _renamed(obj: Obj, name: str) -> Obj:
    return obj | {"metadata": obj["metadata"] | {"name": name}}


def _pod_for(claim: Obj) -> Pod:
    field = "resourceClaimName" if claim["kind"] == "ResourceClaim" else "resourceClaimTemplateName"
    pod = claim_pod(namespace_of(claim), name_of(claim), field)
    return pod.replace(name=name_of(claim))
