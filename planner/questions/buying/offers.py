"""From the candidates that a user names to the nodes that are copied."""

from collections import Counter
from collections.abc import Iterable, Mapping
from decimal import Decimal

from planner.engine.money import Bill, PriceList, bill_of
from planner.engine.simulation.state import Simulation
from planner.kube.kinds import ZONE, labels_of, name_of
from planner.questions.buying.costs import Tariff, billed_as
from planner.questions.buying.yard import NodeToCopy, put_models
from planner.questions.candidates import Candidate
from planner.questions.hardware import hardware_objects
from planner.survey.pools import node_pool, priced_as


def sources_of(sim: Simulation, candidates: Iterable[Candidate]) -> list[NodeToCopy]:
    found, models = [], []
    for candidate in candidates:
        price = None if candidate.price is None else Decimal(repr(candidate.price))
        if candidate.hardware:
            models += hardware_objects(sim.world, candidate.hardware)
        is_pool = not candidate.hardware and candidate.like not in sim.cluster.nodes.row_of
        found += [
            NodeToCopy(candidate.name, node, price)
            for node in (usual_nodes(sim, candidate.like) if is_pool else [candidate.name])
        ]
    put_models(sim, models)
    return found


def usual_nodes(sim: Simulation, pool: str) -> list[str]:
    """One of the pool's commonest kind in each zone that has any."""
    nodes = sim.cluster.nodes
    cpus = sim.cluster.nodes.allocatable("cpu")
    rows = sorted(nodes.row_of[name_of(n)] for n in sim.world.snapshot.of("Node") if node_pool(labels_of(n)) == pool)
    kinds = {row: (*priced_as(nodes.labels[row]), int(cpus[row])) for row in rows}
    ((usual, _),) = Counter(kinds.values()).most_common(1)
    by_zone: dict[str, str] = {}
    for row in sorted(rows, key=lambda row: len((nodes.objects[row].get("spec") or {}).get("taints") or ())):
        if kinds[row] == usual:
            by_zone.setdefault(nodes.labels[row].get(ZONE, ""), nodes.names[row])
    return [by_zone[zone] for zone in sorted(by_zone)]


def labels_of_source(sim: Simulation, node: str) -> dict[str, str]:
    return sim.cluster.nodes.labels[sim.cluster.nodes.row_of[node]]


def with_listed_prices(sim: Simulation, sources: list[NodeToCopy], prices: PriceList) -> list[NodeToCopy]:
    """Prices decide the mix only if every candidate has one."""
    tariff = Tariff(prices)
    priced = [each._replace(price=each.price or tariff.of(labels_of_source(sim, each.node))) for each in sources]
    return priced if all(each.price for each in priced) else sources


def bill_of_copies(
    sim: Simulation, sources: list[NodeToCopy], counts: Mapping[str, int], prices: PriceList
) -> Bill | None:
    """`counts` is by the node that is copied."""
    if not (prices or any(each.price for each in sources)):
        return None
    tariff = Tariff(prices)
    by_node = {each.node: (each, labels_of_source(sim, each.node)) for each in sources}
    return bill_of(
        prices,
        (
            (
                billed_as(labels) if sim.world.snapshot.get("Node", node) else each.name,
                "added",
                counts.get(node, 0),
                each.price or tariff.of(labels),
            )
            for node, (each, labels) in by_node.items()
        ),
    )
