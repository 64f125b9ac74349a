"""A ResourceClaim as the simulation holds it."""

import msgspec

from planner.kube.devices.allocations import Allocation, Consumer, read_status
from planner.kube.devices.claims import ClaimSpec, Option
from planner.kube.devices.slices import Device
from planner.kube.errors import InputError
from planner.kube.kinds import Obj, controller_of, describe, dig, name_of, namespace_of
from planner.kube.objects import Key


class Grant(msgspec.Struct, gc=False):
    """How the simulation allocated a claim, from which its status can be written."""

    spec: ClaimSpec
    node: str
    picks: list[tuple[Option, Device]]  # in the order of the allocation's results


class Claim(msgspec.Struct, eq=False, gc=False):
    """Never changed in place, so that the journal can put the old one back."""

    key: Key
    obj: Obj  # its status counts only while `grant` is None and the claim is still allocated
    allocation: Allocation | None = None
    consumers: tuple[Consumer, ...] = ()
    grant: Grant | None = None

    @classmethod
    def read(cls, obj: Obj) -> "Claim":
        try:
            return cls((namespace_of(obj), name_of(obj)), obj, *read_status(obj))
        except InputError as error:
            raise error.within(obj=describe(obj)) from None

    @property
    def name(self) -> str:
        return self.key[1]

    @property
    def full_name(self) -> str:
        return "/".join(self.key)

    @property
    def owner(self) -> str:
        """The pod or PodGroup that it was made for."""
        reference = controller_of(dig(self.obj, "metadata"))
        return reference.get("name", "") if reference else ""

    @property
    def users(self) -> list[str]:
        return [consumer.name for consumer in self.consumers]


def made_for(namespace: str, name: str, owner_kind: str, owner: str, template: Obj) -> Claim:
    """The claim that Kubernetes would make from a template."""
    metadata = {
        **(dig(template, "spec", "metadata") or {}),
        "name": name,
        "namespace": namespace,
        "ownerReferences": [{"kind": owner_kind, "name": owner, "controller": True}],
    }
    spec = dig(template, "spec", "spec") or {}
    obj = {"apiVersion": template.get("apiVersion"), "kind": "ResourceClaim", "metadata": metadata, "spec": spec}
    return Claim((namespace, name), obj)
