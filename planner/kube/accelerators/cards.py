"""A node's physical devices of one model, and the resources through which pods get them."""

import math
import re
from collections.abc import Mapping
from fractions import Fraction
from typing import NamedTuple

MEBIBYTE = 2**20


class ResourceOffer(NamedTuple):
    """One extended resource. Its unit is a device, a partition of one, or a share of either."""

    resource: str
    capacity: int
    shares: int = 1  # how many units each device or partition is offered as
    sharing: str = ""  # such as "MPS"
    partition: str = ""  # the partitions' own name; empty for whole devices
    size: int = 1  # of a partition, against the others of the same devices
    memory: int | None = None  # bytes, of each device or partition
    refusal: str = ""  # what the device plugin says to a container that asks for several shares; empty if it agrees


class Cards(NamedTuple):
    """They have one offer of whole devices or shares, or one for each size of partition."""

    category: str
    model: str
    number: int  # 0 where the node does not say how many devices are behind its offers
    offers: tuple[ResourceOffer, ...]
    model_label: str = ""  # the node label that selects this model
    aliases: Mapping[str, int] = {}  # other resources that measure the same devices, with the node's capacity of each
    # Resources that say how much of a device a share is, each with a whole one's amount.
    portions: Mapping[str, int] = {}
    scheduler: str = ""  # a project whose own scheduler picks the devices

    @property
    def partitioned(self) -> bool:
        return bool(self.offers[0].partition)

    @property
    def resources(self) -> list[str]:
        """Every name by which a pod can ask for them."""
        return [*(offer.resource for offer in self.offers), *self.aliases]

    @property
    def additive(self) -> bool:
        """Whether the sum of the pods' requests tells as much as each pod's own."""
        return not (self.aliases or self.scheduler)

    def taken(self, requests: Mapping[str, int]) -> Fraction:
        """How many devices these requests amount to."""
        if self.scheduler and (shares := requests.get(self.offers[0].resource)):
            # A pod that does not say how much of each device it needs gets all of it.
            parts = [Fraction(requests[name], whole) for name, whole in self.portions.items() if requests.get(name)]
            return shares * min(max(parts, default=Fraction(1)), Fraction(1))
        whole = sum(Fraction(offer.capacity * offer.size, offer.shares) for offer in self.offers)
        asked = sum(Fraction(requests.get(offer.resource, 0) * offer.size, offer.shares) for offer in self.offers)
        return asked / Fraction(whole) * self.number + self._by_alias(requests)

    def touched(self, requests: Mapping[str, int]) -> int:
        """The most devices that they keep from being wholly free: each share or partition may be on another."""
        offer = self.offers[0]
        if offer.sharing in ("hundredths", "cores"):  # one pod's lie together
            return math.ceil(self.taken(requests))
        return sum(requests.get(each.resource, 0) for each in self.offers) + math.ceil(self._by_alias(requests))

    def _by_alias(self, requests: Mapping[str, int]) -> Fraction:
        parts = (Fraction(requests.get(name, 0) * self.number, whole) for name, whole in self.aliases.items())
        return max(parts, default=Fraction(0))


class Facts(NamedTuple):
    """What is known of one node."""

    capacity: Mapping[str, int]  # the extended resources that it has any of
    labels: Mapping[str, str]
    annotations: Mapping[str, str]
    physical: Mapping[str, int]  # by resource: how many devices the kubelet's share ids name

    def number(self, *keys: str) -> int:
        """The first of these labels that holds a number, or 0."""
        values = (self.labels.get(key) or "" for key in keys)
        return next((int(value) for value in values if re.fullmatch(r"[0-9]{1,9}", value)), 0)

    def first(self, *keys: str) -> tuple[str, str]:
        """The first of these labels that the node has, and its value."""
        return next(((key, self.labels[key]) for key in keys if self.labels.get(key)), ("", ""))

    def shares_of(self, resource: str, devices: int) -> int:
        """How many units each of that many devices is offered as. A count that does not divide them is not believed."""
        capacity = self.capacity[resource]
        devices = self.physical.get(resource) or devices
        return capacity // devices if devices and capacity % devices == 0 else 1


def spelled(label: str) -> str:
    """A model's name from a label's value, which can hold no spaces and in the clouds has no capitals."""
    words = re.split(r"[-_ ]+", label.strip())
    if label.islower():
        words = [w.upper() if w in ("nvidia", "amd", "tpu", "rtx") or not w.isalpha() else w.title() for w in words]
    return " ".join(words)
