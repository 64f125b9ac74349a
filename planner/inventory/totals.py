"""GPUs by model, over several clusters."""

from collections import Counter
from typing import NamedTuple

import msgspec
from django.db.models import QuerySet

from planner.inventory.models import Cluster
from planner.survey.results import Stock

Place = tuple[str, int, str, int]  # a cluster's name, its latest snapshot, its name for the model and its count


class FleetGpus(NamedTuple):
    models: list[tuple[Stock, list[Place]]]
    clusters: int
    made_up: bool


def gpu_totals(clusters: QuerySet[Cluster]) -> FleetGpus:
    """The demo's clusters count only where there are no others."""
    rows = clusters.exclude(latest=None).values_list("name", "latest", "is_demo", "latest__summary__totals__devices")
    made_up = all(is_demo for _, _, is_demo, _ in rows)
    sums: dict[str, tuple[Stock, Counter[tuple[str, int, str]]]] = {}
    for name, latest, is_demo, devices in rows:
        if is_demo and not made_up:
            continue
        for stock in msgspec.convert(devices or [], list[Stock]):
            if stock.is_physical_gpu:
                empty = Stock(category="gpu", model=stock.model, source=stock.source, driver="")
                total, places = sums.setdefault(_likeness(stock.model), (empty, Counter()))
                total.add(stock)
                places[name, latest, stock.model] += stock.total
    models = [(total, [(*place, count) for place, count in places.most_common()]) for total, places in sums.values()]
    counted = len({place[0] for _, places in sums.values() for place in places})
    return FleetGpus(sorted(models, key=lambda entry: (-entry[0].total, entry[0].model)), counted, made_up)


def _likeness(model: str) -> str:
    """A label spells a model's name with dashes, and a driver with spaces."""
    return "".join(filter(str.isalnum, model.lower()))
