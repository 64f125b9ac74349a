"""The names and namespaces that drafted objects get."""

from itertools import count

from planner.engine.cluster.owners import Ref
from planner.kube.kinds import Obj, dig, known_kind, name_of, with_field
from planner.kube.objects import ObjectSet


def in_namespace(draft: list[Obj], namespace: str) -> list[Obj]:
    """As with kubectl's -n, for the objects that name none."""
    if not namespace:
        return draft

    def lacks_one(obj: Obj) -> bool:
        kind = known_kind(obj)
        return bool(
            kind and kind.namespaced and isinstance(obj.get("metadata"), dict) and not obj["metadata"].get("namespace")
        )

    return [with_field(obj, ("metadata", "namespace"), namespace) if lacks_one(obj) else obj for obj in draft]


def with_generated_names(draft: list[Obj], alike: list[int], objects: ObjectSet) -> list[Obj]:
    """Each object with a generateName is a new one. It is called by its prefix, with a number if that is taken."""
    unnamed = [
        index
        for index in sorted(set(alike))  # an object without a name is like no other
        if dig(draft[index], "metadata", "generateName") and not draft[index]["metadata"].get("name")
    ]
    if not unnamed:
        return draft
    draft = list(draft)
    skipped = set(unnamed)
    taken = {Ref.of(obj) for index, obj in enumerate(draft) if index not in skipped}
    numbers: dict[Ref, count[int]] = {}
    for index in unnamed:
        ref = plain = Ref.of(draft[index])
        while ref in taken or ref.find(objects):
            ref = plain._replace(name=f"{name_of(draft[index])}-{next(numbers.setdefault(plain, count(2)))}")
        taken.add(ref)
        draft[index] = with_field(draft[index], ("metadata", "name"), ref.name)
    return draft
