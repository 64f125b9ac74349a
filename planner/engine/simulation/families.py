"""Each controller's pods as a simulation changes them."""

from planner.engine.cluster.owners import Ref, SnapshotOwners
from planner.kube.objects import Key
from planner.kube.pods import Pod


class Family:
    def __init__(self, pods: dict[Key, Pod], unready: dict[Key, Pod]) -> None:
        self.pods, self.unready = pods, unready

    @property
    def ready(self) -> int:
        return len(self.pods) - len(self.unready)


class Families:
    """A family is copied from the snapshot, or from the simulation that this one forks, when it is first needed."""

    def __init__(self, snapshot: SnapshotOwners, parent: "Families | None" = None) -> None:
        self._snapshot, self._parent = snapshot, parent
        self._families: dict[Ref, Family] = {}
        self._made: dict[Ref, dict[Ref, None]] = {}

    def of(self, owner: Ref) -> Family:
        if owner not in self._families:
            if self._parent:
                inherited = self._parent.of(owner)
                self._families[owner] = Family(inherited.pods.copy(), inherited.unready.copy())
            else:
                pods = {pod.key: pod for pod in self._snapshot.pods_of(owner)}
                unready = {key: pod for key, pod in pods.items() if not (pod.node and pod.ready)}
                self._families[owner] = Family(pods, unready)
        return self._families[owner]

    def adopt(self, owner: Ref, child: Ref) -> None:
        self._made.setdefault(owner, {})[child] = None

    def children_of(self, owner: Ref) -> list[Ref]:
        """The objects that it owns or has owned."""
        earlier = (self._parent or self._snapshot).children_of(owner)
        return list(dict.fromkeys((*earlier, *self._made.get(owner, ()))))

    def under(self, owner: Ref) -> list[Ref]:
        """The owner, what it owns, and so on down."""
        found = [owner]
        for each in found:
            found += [child for child in self.children_of(each) if child not in found]
        return found

    def pods_under(self, owner: Ref) -> list[Pod]:
        return [pod for each in self.under(owner) for pod in self.of(each).pods.values()]
