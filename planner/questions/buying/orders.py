"""The orders in which a user could apply a draft's workloads, and the scheduler setting that packs them."""

from collections.abc import Hashable, Iterator
from itertools import permutations
from typing import NamedTuple

from planner.engine.drafts.playing import Play
from planner.engine.drafts.sorting import Drafted
from planner.kube.kinds import Obj
from planner.kube.requests import is_extended
from planner.questions.buying.needs import PodNeed
from planner.questions.buying.trials import Trial
from planner.questions.strategies import CONFIGURATION, STRATEGIES, configured

_EVERY_ORDER_UP_TO = 4


class Arrangement(NamedTuple):
    draft: list[Obj]
    order: list[str]  # the workloads, if not as written
    packing: bool = False


def arrangements(play: Play, today: Trial) -> Iterator[Arrangement]:
    """Other than as written. The likeliest to help come first, and an order before the setting."""
    draft, written = play.sim.written, play.workloads
    needs: dict[tuple[str, str], list[PodNeed]] = {}
    for owner, need in today.census.values():
        needs.setdefault(owner, []).append(need)
    largest: dict[Hashable, int] = {}
    for need in {need for _, need in today.census.values()}:
        largest |= {name: max(count, largest.get(name, 0)) for name, count in need.requests.items()}

    def pods_of(each: Drafted) -> list[PodNeed]:
        return needs.get((each.ref.namespace, each.ref.name if each.ref.kind == "Pod" else each.ref.title), [])

    def size(each: Drafted) -> float:
        return max((sum(n / largest[name] for name, n in need.requests.items()) for need in pods_of(each)), default=0)

    def reach(each: Drafted) -> int:
        return min((int(need.reach.sum()) for need in pods_of(each)), default=0)

    def arranged(order: list[Drafted], packing: bool = False) -> Arrangement:
        moved = {slot.index_in_draft: each.obj for slot, each in zip(written, order, strict=True)}
        objects = [moved.get(index, obj) for index, obj in enumerate(draft)]
        if packing:
            devices = [name for name in largest if isinstance(name, str) and is_extended(name)]
            settings = [*play.sim.world.snapshot.of(CONFIGURATION), *draft]
            objects.append(configured(settings, STRATEGIES["bin-packing"], devices))
        return Arrangement(objects, [] if order == written else [each.ref.title for each in order], packing)

    largest_first = sorted(written, key=lambda each: (each.ref.kind != "DaemonSet", -size(each)))
    likely = [largest_first, sorted(largest_first, key=reach), sorted(written, key=size)]
    rest = map(list, permutations(written)) if len(written) <= _EVERY_ORDER_UP_TO else ()
    tried = [written]
    for order in (*likely, *rest):
        if order not in tried:
            tried.append(order)
            yield arranged(order)
    if len({need for _, need in today.census.values()}) > 1:  # like pods fill the nodes in any order
        yield arranged(written, packing=True)
        if largest_first != written:
            yield arranged(largest_first, packing=True)
