"""What a purchase says of the racks and NVLink cliques that its nodes go into."""

from collections.abc import Iterator, Mapping

import msgspec

from planner.engine.events import Notice
from planner.engine.results import Options
from planner.engine.simulation.racks import rack_labels
from planner.engine.wording import counted
from planner.engine.world import World
from planner.kube.kinds import HOSTNAME, Obj, dig, labels_of
from planner.kube.selectors import REQUIRED
from planner.questions.buying.offers import labels_of_source
from planner.questions.buying.yard import Yard
from planner.questions.common import Judgement
from planner.render.notices import assumptions_in


def has_racks_that_matter(world: World, draft: list[Obj], options: Options) -> bool:
    keys = {key for node in world.snapshot.of("Node") for key in rack_labels(labels_of(node))}
    asked = _asked(draft, options)
    return any(f'"{key}"' in asked for key in keys)


def tell_of_racks(answer: Judgement, yard: Yard, counts: Mapping[str, int], demand: list[Obj]) -> None:
    """`counts` is by the node that is copied. `demand` has the workloads, or their pods' specs."""
    sim = yard.sim
    asked = _asked(demand, sim.options)
    waiting = [shape.spec for shape in {pod.shape for pod in sim.world.owners.pending}]
    shared = {sim.options.within, *_together_by([demand, waiting])} - {HOSTNAME}
    racked = []
    for node, count in counts.items():
        if not count:
            continue
        sizes = yard.racks.sizes(node)
        for key, value in sorted(labels_of_source(sim, node).items()):
            size = sizes.get(key)
            joining = f"the {counted(count, 'new node')} like {node} would have to be in {value}"
            if size and not yard.overfill:
                racked.append(Notice("racked", key, str(size)))
            elif key in sizes and f'"{key}"' in asked:
                limit = f"no {key} has over {size} such nodes" if size else f"nothing shows how many one {key} holds"
                answer.doubt_because(f"{joining}, and {limit}")
            elif key in shared:
                answer.warnings.append(f"Some pods must share one {key}, and {joining}. Check that it has room.")
    answer.assumptions += assumptions_in(racked)


def _asked(demand: list[Obj], options: Options) -> str:
    """As JSON: affinities, selectors and controllers' annotations each name a label in their own way."""
    workloads = [obj for obj in demand if obj.get("kind") not in ("Node", "Changes")]
    return msgspec.json.encode([options.within, workloads], enc_hook=str).decode()


def _together_by(value: object) -> Iterator[str]:
    """The topology key of each required pod affinity, wherever a kind of workload keeps its pods' specs."""
    terms = dig(value, "podAffinity", REQUIRED)
    if isinstance(terms, list):
        yield from (str(dig(term, "topologyKey")) for term in terms)
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from _together_by(item)
