"""One pod's claims: found or made from their templates, checked against the nodes, and reserved."""

from collections import Counter

import msgspec

from planner.engine.cluster.nodes import Mask
from planner.engine.dra.cautions import ALL_WITH_COUNTERS, is_mended
from planner.engine.dra.claim import Claim, Grant, made_for
from planner.engine.dra.demand import Demand
from planner.engine.dra.extended import CLAIM_SUFFIX, Variant
from planner.engine.dra.footprints import footprint, held_through
from planner.engine.dra.state import Devices
from planner.engine.dra.status import allocation_node_selector
from planner.engine.dra.stops import Broken, CannotTell, Waiting
from planner.kube.devices import named
from planner.kube.devices.allocations import Allocation, Consumer, DeviceResult
from planner.kube.devices.claims import ClaimSpec
from planner.kube.errors import InputError
from planner.kube.kinds import dig
from planner.kube.pods import ClaimUse, Pod


class Batch(msgspec.Struct, eq=False):
    """The claims to allocate together on some nodes (None for all)."""

    nodes: Mask | None
    claims: list[Claim]
    demand: Demand


class PodClaims:
    """Raises a `ClaimStop` where the scheduler would not look at any node. Nothing is stored before `reserve`."""

    def __init__(self, devices: Devices, pod: Pod, variants: list[Variant]) -> None:
        self.devices, self.pod = devices, pod
        self.claims: dict[str, Claim] = {}
        self._group_claims: dict[str, str] = {}  # for a claim that belongs to a PodGroup, the group's name
        for use in pod.claims:
            claim = self._find(use)
            self.claims[claim.key[1]] = claim
        self.available: Mask | None = None  # where the claims that are already allocated can be used
        pending = []
        for claim in self.claims.values():
            if claim.allocation:
                self._check_allocated(claim, claim.allocation)
            else:
                pending.append(claim)
        self.batches = [self._batch(None, pending)] if pending and not variants else []
        for nodes, template in variants:
            special = [made_for(pod.namespace, self._name(CLAIM_SUFFIX), "Pod", pod.name, template)] if template else []
            if pending or special:
                self.batches.append(self._batch(nodes, pending + special))

    def _find(self, use: ClaimUse) -> Claim:
        devices, namespace = self.devices, self.pod.namespace
        group, name = self._in_group(use) if "schedulingGroup" in self.pod.shape.spec else ("", "")
        name = name or use.claim
        claim = devices.claims.get((namespace, name))
        if claim is None and use.template:
            claim = self._from_template(use, group)
        if claim is None:
            if devices.hidden("ResourceClaim"):
                raise CannotTell("the import could not list ResourceClaims")
            clause = f"ask for the claim {name}, which does not exist"
            if devices.cluster.version < (1, 32):
                raise Waiting(f'resourceclaim.resource.k8s.io "{name}" not found', clause=clause)
            raise Waiting(f'could not find ResourceClaim "{namespace}/{name}"', clause=clause)
        if claim.obj["metadata"].get("deletionTimestamp"):
            raise Waiting(f'resourceclaim "{claim.name}" is being deleted')
        if group:
            self._group_claims[claim.name] = group
        return claim

    def _in_group(self, use: ClaimUse) -> tuple[str, str]:
        """The PodGroup that lists the same entry and so shares one claim among its pods, and that claim if made."""
        name = dig(self.pod.shape.spec, "schedulingGroup", "podGroupName") or ""
        group = self.devices.cluster.objects.get("PodGroup", name, self.pod.namespace)
        for entry in dig(group, "spec", "resourceClaims") or ():
            source = entry.get("resourceClaimTemplateName") or entry.get("resourceClaimName")
            if entry.get("name") == use.name and source == (use.template or use.claim):
                statuses = dig(group, "status", "resourceClaimStatuses") or ()
                return name, next((s.get("resourceClaimName") or "" for s in statuses if s.get("name") == use.name), "")
        return "", ""

    def _from_template(self, use: ClaimUse, group: str) -> Claim:
        devices, pod = self.devices, self.pod
        name = self._name(use.name, group)
        existing = devices.claims.get((pod.namespace, name))
        if existing and existing.allocation:
            return existing
        template = devices.library["ResourceClaimTemplate"].get((pod.namespace, use.template))
        if template is not None:
            return made_for(pod.namespace, name, "PodGroup" if group else "Pod", group or pod.name, template)
        if devices.hidden("ResourceClaimTemplate"):
            raise CannotTell("the import could not list ResourceClaimTemplates")
        advice = f"The ResourceClaimTemplate {use.template} does not exist in the namespace {pod.namespace}."
        clause = f"ask for the claim template {use.template}, which does not exist"
        raise Waiting(f'pod "{pod.full_name}": ResourceClaim not created yet', advice, clause)

    def _name(self, entry: str, group: str = "") -> str:
        """OWNER-ENTRY, with a number after it where somebody else's claim has that name."""
        owner = group or self.pod.name
        name, number = f"{owner}-{entry}", 1
        while (taken := self.devices.claims.get((self.pod.namespace, name))) and taken.owner != owner:
            number += 1
            name = f"{owner}-{entry}-{number}"
        return name

    def _consumer(self, claim: Claim) -> Consumer:
        if group := self._group_claims.get(claim.key[1]):
            return Consumer("podgroups", group, api_group="scheduling.k8s.io")
        return Consumer("pods", self.pod.name, self.pod.uid)

    def _has_reserved(self, claim: Claim) -> bool:
        own = self._consumer(claim)
        return any(each.name == own.name and each.resource == own.resource for each in claim.consumers)

    def _check_allocated(self, claim: Claim, allocation: Allocation) -> None:
        if claim.grant is None and dig(claim.obj, "status", "deallocationRequested"):
            raise Waiting("resourceclaim must be reallocated")
        most = self.devices.hardware.behaviour.most_consumers if allocation.shareable else 1
        if len(claim.consumers) >= most and not self._has_reserved(claim):
            limit = f"at most {most} pods can share a claim" if allocation.shareable else "it is not shareable"
            raise Waiting("resourceclaim in use", f"The claim {claim.name} is in use by {claim.users[0]}, and {limit}.")
        if self.devices.hardware.has_footprints and claim.consumers and not self._has_reserved(claim):
            held = held_through(self.devices.hardware, [claim])
            if any(each.mapped for _, device, _ in held for each in device.footprints):
                raise Waiting(
                    f"node allocatable resource claim {claim.name} has a mapped device and cannot be shared across pods"
                )
        if allocation.node_selector is not None:
            nodes = self.devices.cluster.nodes.selected(allocation.node_selector)
            self.available = nodes if self.available is None else self.available & nodes

    def _batch(self, nodes: Mask | None, claims: list[Claim]) -> Batch:
        demand = self.devices.demand(tuple(map(self._spec, claims)))
        if demand.may_crash:
            objects, version = self.devices.cluster.objects, self.devices.hardware.version
            mended = is_mended(objects.info.server_version, version)
            if mended is False:
                raise CannotTell(ALL_WITH_COUNTERS)
            if mended is None and ALL_WITH_COUNTERS not in demand.cautions:
                demand.cautions.append(ALL_WITH_COUNTERS)
        return Batch(nodes, claims, demand)

    def _spec(self, claim: Claim) -> ClaimSpec:
        written = claim.obj.get("spec") or {}
        try:
            if named.is_named(written):
                spec = named.read_named_spec(written, claim.key[0], self.devices.library)
            else:
                spec = self.devices.spec_of(written)
        except named.Missing as missing:
            if hidden := self.devices.hidden("ResourceClass", "ResourceClassParameters", "ResourceClaimParameters"):
                raise CannotTell(f"the import could not list the kind {hidden[0]}") from None
            raise Waiting(str(missing)) from None
        except named.UnknownModel as error:
            raise Broken(str(error)) from None
        except InputError as error:
            raise error.within(obj=f"ResourceClaim {claim.full_name}") from None
        if spec.unmodelled:
            raise CannotTell(f"claim {claim.name}: {spec.unmodelled}")
        return spec

    def batch_on(self, row: int) -> Batch | None:
        for batch in self.batches:
            if batch.nodes is None or batch.nodes[row]:
                return batch
        return None

    def footprint_on(self, row: int) -> Counter[str]:
        """The node's own resources that the claims' devices would take, on a node that they fit."""
        hardware = self.devices.hardware
        held = list(held_through(hardware, self.claims.values()))
        if batch := self.batch_on(row):
            on_node = hardware.devices_on(row)
            picks = batch.demand.outcome(row).picks or ()
            held += [(batch.claims[choice.claim].name, on_node[at], share) for choice, at, share in picks]
        return footprint(self.pod, held)

    def reserve(self, row: int) -> list[Claim]:
        """Allocate on a node that the claims fit, and reserve them for the pod. Returns those newly allocated."""
        devices = self.devices
        if devices.hardware.has_footprints:
            devices.charges.add(self.pod, row, self.footprint_on(row))
        allocated = self._allocate(batch, row) if (batch := self.batch_on(row)) else []
        for claim in self.claims.values():
            if claim.allocation and not self._has_reserved(claim):
                consumers = (*claim.consumers, self._consumer(claim))
                devices.save(Claim(claim.key, claim.obj, claim.allocation, consumers, claim.grant))
        for claim in allocated:
            devices.save(claim)
        keys = {claim.key: None for claim in (*self.claims.values(), *allocated)}
        devices.journal.set(devices.used_by, self.pod.key, tuple(keys))
        return allocated

    def _allocate(self, batch: Batch, row: int) -> list[Claim]:
        hardware, demand = self.devices.hardware, batch.demand
        picks = demand.outcome(row).picks
        assert picks is not None, "the claims do not fit this node"
        node = hardware.nodes.names[row]
        on_node = hardware.devices_on(row)
        made = []
        for number, claim in enumerate(batch.claims):
            grant = Grant(demand.plan.specs[number], node, [])
            results = []
            for choice, position, share in picks:
                if choice.claim == number:
                    option, device = choice.option, on_node[position]
                    grant.picks.append((option, device))
                    results.append(DeviceResult(option.name, device.id, option.admin, share))
            shareable = grant.spec.named is None or grant.spec.named.shareable
            allocation = Allocation(tuple(results), allocation_node_selector(grant), shareable)
            made.append(Claim(claim.key, claim.obj, allocation, (self._consumer(claim),), grant))
        return made
