"""Which labels of pods may matter to a selector."""

import msgspec

from planner.engine.world import World
from planner.kube.kinds import Obj, dig

_SELECTING = ("Service", "PodDisruptionBudget")


def selector_text(world: World, draft: list[Obj]) -> bytes:
    """Every selector of pods, and the whole draft, as JSON. No selector reads a label that is not in it."""
    cluster = world.cluster
    specs = (shape.spec for shape in {*cluster.by_shape, *(pod.shape for pod in world.owners.pending)})
    rules = [rule for spec in specs for rule in _pod_selecting(spec) if rule]
    others = [dig(obj, "spec", "selector") for kind in _SELECTING for obj in cluster.objects.of(kind)]
    return msgspec.json.encode([rules, others, draft], enc_hook=str)


def _pod_selecting(spec: Obj) -> tuple[Obj | None, ...]:
    affinity = spec.get("affinity") or {}
    return affinity.get("podAffinity"), affinity.get("podAntiAffinity"), spec.get("topologySpreadConstraints")
