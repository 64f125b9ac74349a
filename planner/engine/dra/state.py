"""Which claims exist and which devices they hold. Every change is in the cluster's journal."""

from collections.abc import Iterable
from functools import cached_property

from planner.engine.cluster.nodes import Mask
from planner.engine.cluster.state import Cluster
from planner.engine.dra import extended
from planner.engine.dra.claim import Claim
from planner.engine.dra.demand import Demand
from planner.engine.dra.footprints import Charges, footprint, held_through
from planner.engine.dra.hardware import Hardware
from planner.engine.dra.ledger import Ledger
from planner.engine.dra.pool_notes import pool_notes
from planner.engine.dra.recent import Recent
from planner.engine.dra.results import AllocatedDevice as AllocatedDevice
from planner.engine.dra.status import claim_with_status
from planner.engine.dra.stops import CannotTell, MissingClass
from planner.engine.dra.unaccounted import Unaccounted, claims_named_by, may_claim
from planner.kube.devices.allocations import Consumer
from planner.kube.devices.capacity import show_amounts
from planner.kube.devices.claims import ClaimSpec, read_claim_spec
from planner.kube.devices.footprints import recorded_footprint
from planner.kube.kinds import Obj, name_of, namespace_of
from planner.kube.objects import Key
from planner.kube.pods import Pod

# What claims are made from or refer to.
LIBRARY_KINDS = ("ResourceClaimTemplate", "ResourceClass", "ResourceClassParameters", "ResourceClaimParameters")
_MOST_WARNINGS = 5
_MOST_DEMANDS = 192
_MOST_SPECS = 256


class Devices:
    def __init__(self, cluster: Cluster) -> None:
        self.cluster, self.journal = cluster, cluster.journal
        objects = cluster.objects
        self.hardware = Hardware(objects, cluster.nodes, cluster.version)
        self.ledger = Ledger(self.hardware)
        self.library = {kind: dict(objects.by_kind.get(kind, {})) for kind in LIBRARY_KINDS}
        self.claims: dict[Key, Claim] = {}
        self.used_by: dict[Key, tuple[Key, ...]] = {}  # the claims of each pod that the simulation placed
        self.drafted: dict[Key, None] = {}
        self._demands: Recent[tuple[ClaimSpec, ...], Demand] = Recent(_MOST_DEMANDS)
        self._specs: Recent[int, tuple[Obj, ClaimSpec]] = Recent(_MOST_SPECS)
        for claim in map(Claim.read, objects.of("ResourceClaim")):
            self._store(claim.key, claim)
        claiming = [pod for pod in objects.pods.values() if may_claim(pod) and pod.key in cluster.row_of_pod]
        self._infer_consumers(claiming)
        self.unaccounted = Unaccounted(cluster, self.hardware, self.claims, claiming)
        self.charges = Charges(cluster)
        self._load_charges(claiming)

    def _load_charges(self, claiming: list[Pod]) -> None:
        for pod in claiming:
            row = self.cluster.row_of_pod[pod.key]
            if "nodeAllocatableResourceClaimStatuses" in pod.status:
                self.charges.load(pod, row, recorded_footprint(pod.status))
            elif self.hardware.has_footprints:
                self.charges.load(pod, row, footprint(pod, held_through(self.hardware, self.claims_of(pod))))

    def _infer_consumers(self, claiming: list[Pod]) -> None:
        """A file written by hand may leave `reservedFor` out, although running pods use the claim."""
        bare = {key for key, claim in self.claims.items() if claim.allocation and not claim.consumers}
        if not bare:
            return
        for pod in claiming:
            for claim in self.claims_of(pod) if "resourceClaims" in pod.own_spec else ():
                if claim.key in bare:
                    claim.consumers += (Consumer("pods", pod.name, pod.uid),)

    def reload(self) -> None:
        """Index the devices again, after a change to the nodes, slices, classes or taint rules. Claims stay."""
        hardware = Hardware(self.cluster.objects, self.cluster.nodes, self.cluster.version, self.hardware)
        ledger = Ledger(hardware)
        for key, claim in self.claims.items():
            if claim.allocation:
                ledger.hold(key, claim.allocation.results)
        self.journal.assign(self, hardware=hardware, ledger=ledger, _demands=Recent(_MOST_DEMANDS))
        self.journal.delete(vars(self), "warnings")
        self.journal.assign(self.unaccounted, hardware=hardware, _found=None)

    def hidden(self, *kinds: str) -> list[str]:
        return self.cluster.objects.info.forbidden(*kinds)

    @cached_property
    def warnings(self) -> list[str]:
        """What is wrong with the pools, which any answer about devices should mention."""
        notes = [str(note) for note in pool_notes(self.hardware) if note.code in ("pool-incomplete", "pool-conflict")]
        if len(notes) > _MOST_WARNINGS:
            notes[_MOST_WARNINGS:] = [f"{len(notes) - _MOST_WARNINGS:,} more pools are incomplete or inconsistent."]
        return notes

    def put(self, obj: Obj) -> None:
        """Apply a drafted object. As with `kubectl apply`, a claim keeps the status of its namesake and brings none."""
        key = (namespace_of(obj, obj["kind"]), name_of(obj))
        if obj["kind"] in self.library:
            self.journal.set(self.library[obj["kind"]], key, obj)
        elif obj["kind"] == "ResourceClaim":
            existing = self.claims.get(key)
            if existing is None or existing.allocation is None:
                self.save(Claim(key, obj))
            self.journal.set(self.drafted, key, None)

    def delete(self, obj: Obj) -> None:
        """A claim that a pod still uses stays, as its finalizer would keep it."""
        key = (namespace_of(obj), name_of(obj))
        if obj["kind"] in self.library:
            self.journal.delete(self.library[obj["kind"]], key)
        elif key in self.claims and not self.claims[key].consumers:
            self.journal.record(self._store, key, self.claims[key])
            self._store(key, None)

    def save(self, claim: Claim) -> None:
        self.journal.record(self._store, claim.key, self.claims.get(claim.key))
        self._store(claim.key, claim)

    def _store(self, key: Key, claim: Claim | None) -> None:
        old = self.claims.get(key)
        before = old.allocation if old else None
        after = claim.allocation if claim else None
        if before is not after:
            if before:
                self.ledger.drop(key, before.results)
            if after:
                self.ledger.hold(key, after.results)
        if claim:
            self.claims[key] = claim
        else:
            del self.claims[key]

    def claims_of(self, pod: Pod) -> list[Claim]:
        """The pod's claims that exist."""
        keys = self.used_by.get((pod.namespace, pod.name))
        if keys is None:
            keys = tuple((pod.namespace, name) for name in claims_named_by(pod))
        return [self.claims[key] for key in keys if key in self.claims]

    def release(self, pod: Pod) -> bool:
        """The pod is gone. A claim is deallocated when its last user goes; says whether one was."""
        freed = self.unaccounted.release(pod)
        self.charges.remove(pod)
        for claim in self.claims_of(pod):
            others = tuple(each for each in claim.consumers if (each.resource, each.name) != ("pods", pod.name))
            if claim.allocation is None or len(others) == len(claim.consumers):
                continue
            if others:
                self.save(Claim(claim.key, claim.obj, claim.allocation, others, claim.grant))
            else:
                self.save(Claim(claim.key, claim.obj))
                freed = True
        if pod.key in self.used_by:
            self.journal.delete(self.used_by, pod.key)
        return freed

    def deallocate_idle(self, pod: Pod) -> bool:
        """For a pod that fits nowhere: give up one allocation that ties it to some nodes and that no other pod uses."""
        for claim in self.claims_of(pod):
            if claim.allocation and claim.allocation.node_selector and claim.users in ([], [pod.name]):
                self.save(Claim(claim.key, claim.obj))
                return True
        return False

    def held_by(self, pod: Pod) -> list[AllocatedDevice]:
        return [
            AllocatedDevice(claim.key[1], r.request, *r.device, r.admin, show_amounts(r.share) if r.share else None)
            for claim in self.claims_of(pod)
            if claim.allocation
            for r in claim.allocation.results
        ]

    def claim_object(self, namespace: str, name: str) -> Obj:
        """The claim with the status that the scheduler would write."""
        return claim_with_status(self.claims[namespace, name], self.hardware)

    def claim_objects(self, pods: Iterable[Pod]) -> list[Obj]:
        """Each claim of these pods, once."""
        keys = dict.fromkeys(claim.key for pod in pods for claim in self.claims_of(pod))
        return [self.claim_object(*key) for key in keys]

    def unused_claims(self, pods: Iterable[Pod]) -> list[Key]:
        """The drafted claims that none of these pods names and that nothing has reserved, in written order."""
        idle = [key for key in self.drafted if key in self.claims and not self.claims[key].consumers]
        named = {(pod.namespace, use.claim) for pod in pods for use in pod.claims} if idle else set()
        return [key for key in idle if key not in named]

    def backed_resources(self, pod: Pod) -> dict[str, Mask]:
        """For each requested resource that a DeviceClass backs, the nodes where DRA supplies it."""
        return extended.backed_resources(self.hardware, pod.shape)

    def spec_of(self, written: Obj) -> ClaimSpec:
        """Kept by identity, since the claims of one template, or like claims of a draft, have one spec object."""
        # Holding the object keeps its id from being reused.
        return self._specs.get(id(written), lambda _: (written, read_claim_spec(written)))[1]

    def forget(self) -> None:
        """Let go of a question's drafted objects."""
        self._specs.clear()

    def demand(self, specs: tuple[ClaimSpec, ...]) -> Demand:
        return self._demands.get(specs, self._new_demand)

    def _new_demand(self, specs: tuple[ClaimSpec, ...]) -> Demand:
        if hidden := self.hidden("ResourceSlice", "ResourceClaim", "DeviceTaintRule"):
            raise CannotTell(f"the import could not list {hidden[0]}s, so which devices are free is unknown")
        for option in (option for spec in specs if not spec.named for option in spec.options):
            found = self.hardware.classes.get(option.device_class)
            if found is None and self.hidden("DeviceClass"):
                raise CannotTell("the import could not list DeviceClasses")
            if found is None:
                raise MissingClass(option.name, option.device_class)
            if found.unmodelled:
                raise CannotTell(f"DeviceClass {found.name}: spec.{found.unmodelled} is not modelled")
        return Demand(self.ledger, specs)
