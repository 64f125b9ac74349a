"""Whole snapshots, and the Worlds that a worker keeps from one job to the next. Never for a request."""

import gc
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import TYPE_CHECKING

from planner.inventory import selectors
from planner.inventory.models import Snapshot
from planner.kube.errors import InputError
from planner.kube.objects import ObjectSet
from planner.kube.versions import Version
from planner.sources.files import gc_paused

if TYPE_CHECKING:
    from planner.engine.world import World

# A worker keeps the most recent worlds, up to this many and this many pods, but always the last one.
_MOST_WORLDS, _MOST_PODS = 8, 200_000
MANY_PODS = 10_000  # from here on, Python's cycle collector is worth steering
_worlds: "OrderedDict[tuple[object, ...], tuple[ObjectSet, World]]" = OrderedDict()


class LeftOff(Exception):
    """Ends a question early, at a point where it leaves its World whole."""


def load_objects(snapshot: Snapshot) -> ObjectSet:
    """The whole snapshot, as it was imported."""
    for key, (objects, _) in _worlds.items():
        if key[0] == snapshot.digest:
            return objects.copy()
    with gc_paused():
        return selectors.every_object(snapshot)


def load_world(snapshot: Snapshot, version: Version | None = None, now: datetime | None = None) -> "World":
    """The snapshot's kept World, to read. To ask it a question, take it with `borrowed`."""
    from planner.engine.world import World  # every Django process loads this module, and only workers need the engine

    key = (snapshot.digest, version, now)
    if key not in _worlds:
        # Make room first, so that two large clusters are never in memory at once.
        while _worlds and (len(_worlds) >= _MOST_WORLDS or _cached_pods() + snapshot.pod_count > _MOST_PODS):
            _forget_oldest()
        with gc_paused():
            objects = load_objects(snapshot)
            _worlds[key] = (objects, World(objects, version, now))
        if snapshot.pod_count > MANY_PODS:
            keep_from_collector()
    _worlds.move_to_end(key)
    return _worlds[key][1]


def keep_from_collector() -> None:
    """Or it would scan a large World, and all that a question makes, again and again in the middle of the question."""
    gc.freeze()
    gc.set_threshold(300_000, 2, 2)


@contextmanager
def borrowed(snapshot: Snapshot, version: Version | None = None, now: datetime | None = None) -> Iterator["World"]:
    """An interrupted question may leave its World half changed, so then none is kept."""
    world = load_world(snapshot, version, now)
    try:
        yield world
    except (InputError, LeftOff):
        raise
    except BaseException:
        forget_worlds()
        raise


def fit_together(*pod_counts: int) -> bool:
    """Whether one worker can keep snapshots of these sizes loaded at once."""
    return sum(pod_counts) <= _MOST_PODS or sum(map(bool, pod_counts)) < 2


def forget_worlds() -> None:
    while _worlds:
        _forget_oldest()


def _cached_pods() -> int:
    return sum(len(objects.pods) for objects, _ in _worlds.values())


def _forget_oldest() -> None:
    pods = len(_worlds.popitem(last=False)[1][0].pods)  # with no name left on it, so that it is collected below
    if pods > MANY_PODS:
        gc.unfreeze()
        gc.collect()  # what questions have cached on a world may refer back to it
