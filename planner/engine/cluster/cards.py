"""The devices that each node offers through device plugins. A node is read when it is first asked about."""

from planner.engine.cluster.nodes import Mask
from planner.engine.cluster.state import Cluster
from planner.kube.accelerators.cards import Cards, ResourceOffer
from planner.kube.accelerators.registers import REGISTER
from planner.kube.accelerators.vendors import read_cards
from planner.kube.kinds import dig


def cards_on(cluster: Cluster, row: int) -> list[Cards]:
    read: dict[int, list[Cards]] = cluster.memo(cards_on, dict)
    if row not in read:
        topology = cluster.objects.get("NodeTopology", cluster.nodes.names[row])
        read[row] = read_cards(cluster.nodes.objects[row], topology)
    return read[row]


def offer_of(cluster: Cluster, row: int, resource: str) -> ResourceOffer | None:
    return next((o for cards in cards_on(cluster, row) for o in cards.offers if o.resource == resource), None)


def offering(cluster: Cluster, resource: str) -> list[int]:
    """The rows of the nodes that have any of a resource."""
    return cluster.nodes.allocatable(resource).nonzero()[0].tolist()


def managed_by(cluster: Cluster, scheduler: str, resource: str) -> Mask:
    """The nodes whose devices that project's scheduler hands out, to pods that ask for this resource."""
    mask = cluster.nodes.none()
    for row, node in enumerate(cluster.nodes.objects):
        if any(map(REGISTER.fullmatch, dig(node, "metadata", "annotations") or ())):
            own = (cards for cards in cards_on(cluster, row) if cards.scheduler == scheduler)
            mask[row] = any(resource == cards.offers[0].resource or resource in cards.portions for cards in own)
    return mask
