"""Copies of a drafted pod, workload or claim, each with claims of its own."""

from msgspec.structs import replace

from planner.engine.admission.quota import Excess
from planner.engine.cluster.owners import Ref
from planner.engine.controllers.autoscaler import PodAutoscalers
from planner.engine.controllers.one_copy import one_copy
from planner.engine.drafts.claims import claim_pod
from planner.engine.drafts.playing import Play
from planner.engine.drafts.sorting import Drafted
from planner.engine.events import Ended, Notice
from planner.engine.scheduler.gangs import Gang
from planner.engine.scheduler.queue import Entry
from planner.engine.simulation import volumes
from planner.engine.simulation.state import Simulation
from planner.engine.wording import listed
from planner.kube.admission import is_drafted
from planner.kube.errors import InputError
from planner.kube.kinds import Obj, dig, name_of, namespace_of
from planner.kube.pods import Pod
from planner.kube.record import Undetermined
from planner.questions.queued_copies import QueuedCopies
from planner.render.notices import assumptions_in
from planner.render.verdict import undetermined


def settled_without_workloads(play: Play, backlog: bool = True) -> None:
    """Play all of the draft but its pods and workloads, which the question then tries in its own way."""
    play.sim.explaining = False
    if not backlog:
        play.sim.ignore_backlog()
    play.prepare()
    play.run_steps()
    play.sim.conclude()


def pods_of(play: Play, drafted: Drafted) -> list[Entry]:
    """As they would be if it were new. They are in no queue."""
    sim = play.sim
    if drafted.ref.kind == "Pod":
        entries = [sim.admission.admit(drafted.obj)]
    else:
        entries = one_copy(sim, PodAutoscalers(sim).bounded(play.stored(drafted)))
    for entry in entries:
        volumes.create_own_claims(sim.quotas, entry.pod, sim.note)
    return entries


class Subject:
    """The one thing in a draft that a question is about."""

    def __init__(self, play: Play) -> None:
        self.sim = play.sim
        claims = [each for each in play.others if each.ref.kind in ("ResourceClaim", "ResourceClaimTemplate")]
        found = [(each, entries) for each in play.workloads if (entries := pods_of(play, each))]
        found = found or [(each, [Entry(_pod_for(each.obj))]) for each in claims]
        if not found and (unread := undetermined(play.sim)):
            raise Undetermined("its kind is not read, so its pods are not known", obj=unread[0])
        if len(found) != 1:
            held = (
                f"it has {listed(each.ref.title for each, _ in found)}" if found else "it has none with a pod to place"
            )
            raise InputError(f"this question needs a draft of one pod, workload or claim; {held}")
        ((drafted, self.entries),) = found
        self.name = drafted.ref.title
        stored = drafted.obj if drafted.ref.kind == "Pod" else drafted.ref.find(play.sim.objects)
        self.queued = QueuedCopies.of(play.sim, stored, self.entries) if stored and drafted not in claims else None
        if drafted.ref.kind == "DaemonSet":
            raise InputError("a DaemonSet runs once on each node; simulate it instead", obj=self.name)
        self._claims = {each.ref[1:]: each.obj for each in claims if each.ref.kind == "ResourceClaim"}
        is_workload = drafted.ref.kind != "Pod" and drafted not in claims
        self.counted = drafted.obj if is_workload and self.sim.quotas.counts(drafted.obj) else None  # by a quota
        self._refused = play.refused_claims
        self._charged = set[Ref]()
        self._excess: Excess | None = None

    def copy(self, number: int, within: str = "") -> tuple[Gang, list[Entry]]:
        """The pods of one copy. Its claims are put in the world's journal."""
        suffix = f"-copy-{number}"
        self._excess = self.sim.quotas.charge_object(self.counted) if self.counted else None
        entries = [replace(entry, pod=self._copy(entry.pod, suffix), gang=None) for entry in self.entries]
        if excess := self._excess:
            for entry in entries:
                entry.refused = ("error", f"the API server would not create it: {excess}")
                entry.over_quota = excess.quota
        return Gang(entries[0].pod.namespace, self.name, None, within), entries

    def _charge(self, claim: Obj, suffix: str) -> Obj:
        """Gives the claim's copy. The first takes over what the draft's own claim was charged."""
        copy = _renamed(claim, name_of(claim) + suffix)
        ref = Ref.of(claim)
        is_paid = suffix == "-copy-1" and ref not in self._refused and not ref.find(self.sim.world.snapshot)
        if not is_paid and Ref.of(copy) not in self._charged:
            self._charged.add(Ref.of(copy))
            self._excess = self._excess or self.sim.quotas.charge_object(copy)
        return copy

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
        self.sim.world.devices.put(self._charge(claim, suffix))
        return {"name": use.get("name"), "resourceClaimName": name_of(claim) + suffix}

    def _own_volume(self, volume: Obj, pod: Pod, suffix: str) -> Obj:
        cluster = self.sim.cluster
        if "ephemeral" in volume:
            name = f"{pod.name}-{volume.get('name')}"
        else:
            name = dig(volume, "persistentVolumeClaim", "claimName")
        claim = cluster.objects.get("PersistentVolumeClaim", name or "", pod.namespace)
        if claim is None or not is_drafted(claim):
            return volume
        cluster.put(self._charge(claim, suffix))
        return {"name": volume.get("name"), "persistentVolumeClaim": {"claimName": name + suffix}}


def assumptions_of(sim: Simulation) -> list[str]:
    ended = [event.pod.full_name for event in sim.happened(Ended)]
    assumed = assumptions_in(sim.happened(Notice))
    return [*assumed, f"The draft first ends or replaces {listed(ended)}."] if ended else assumed


def _renamed(obj: Obj, name: str) -> Obj:
    return obj | {"metadata": obj["metadata"] | {"name": name}}


def _pod_for(claim: Obj) -> Pod:
    field = "resourceClaimName" if claim["kind"] == "ResourceClaim" else "resourceClaimTemplateName"
    pod = claim_pod(namespace_of(claim), name_of(claim), field)
    return pod.replace(name=name_of(claim))
