"""How a job asks this cluster for GPUs, of any model or of one."""

import re
from collections import Counter
from typing import NamedTuple

from planner.engine.cluster.cards import cards_on
from planner.engine.dra.views import device_views
from planner.engine.wording import listed
from planner.engine.world import World
from planner.kube import versions
from planner.kube.accelerators.nvidia import GPU
from planner.kube.errors import InputError
from planner.kube.kinds import DRA, HOSTNAME, Obj
from planner.kube.written import claim_template
from planner.survey.asked import classes_of


class GpuSource(NamedTuple):
    """An extended resource, or else a DRA driver."""

    name: str
    by_claim: bool = False


class _Stock(NamedTuple):
    source: GpuSource
    model: str
    label: tuple[str, str]  # that selects its node, and few others

    @property
    def words(self) -> set[str]:
        """Of the model, as people and as its label spell it."""
        return _words(self.model) | (_words(self.label[1]) if self.label[0] != HOSTNAME else set())


class NoSuchModel(Exception):
    pass


class GpuSources:
    def __init__(self, world: World) -> None:
        self._world, cluster = world, world.cluster
        self._stocks: Counter[_Stock] = Counter()
        self.any_gpu = False  # partitions included
        self._found: dict[str, tuple[GpuSource, list[Obj]]] = {}
        for row in cluster.nodes.rows_in(cluster.present).tolist():
            labels = cluster.nodes.labels[row]
            host = HOSTNAME, labels.get(HOSTNAME, "")
            for cards in cards_on(cluster, row):
                self.any_gpu |= cards.category == "gpu"
                if cards.category == "gpu" and not cards.partitioned:
                    label = (cards.model_label, labels[cards.model_label]) if cards.model_label in labels else host
                    self._stocks[_Stock(GpuSource(cards.offers[0].resource), cards.model, label)] += cards.number or 1
            for view in device_views(world.devices, row):
                self.any_gpu |= view.category == "gpu"
                if view.category == "gpu" and not view.parent:
                    self._stocks[_Stock(GpuSource(view.driver, True), view.model, host)] += 1

    @property
    def sources(self) -> set[GpuSource]:
        return {stock.source for stock in self._stocks}

    def find(self, model: str) -> tuple[GpuSource, list[Obj]]:
        """The source with most such GPUs, and the node selector terms for the model. `A100|H100` is either."""
        if model not in self._found:
            self._found[model] = self._find(model)
        return self._found[model]

    def _find(self, model: str) -> tuple[GpuSource, list[Obj]]:
        wanted = [_words(each) for each in model.split("|")]
        stocks = [each for each in self._stocks if any(words <= each.words for words in wanted)]
        if not stocks and model:
            models = sorted({stock.model for stock in self._stocks} - {""})
            raise NoSuchModel(f"no node has a GPU of the model {model}; the cluster has {listed(models, 6) or 'none'}")
        totals: Counter[GpuSource] = Counter()
        for stock in stocks:
            totals[stock.source] += self._stocks[stock]
        source = max(totals, key=totals.__getitem__, default=GpuSource(GPU))
        values: dict[str, set[str]] = {}
        if model:
            for stock in stocks:
                values.setdefault(stock.label[0], set()).add(stock.label[1])
        return source, [{"key": key, "operator": "In", "values": sorted(some)} for key, some in values.items()]

    def claim_template(self, driver: str, count: int, namespace: str) -> Obj:
        version = self._world.cluster.version
        classes = classes_of(self._world, {driver})
        if not classes or version < (1, 31):
            raise InputError(
                f"no DeviceClass can be asked for the GPUs of {driver}; give the job a shape", field="gpus"
            )
        wanted = {"deviceClassName": driver if driver in classes else min(classes), "count": count}
        request = {"name": "gpus"} | ({"exactly": wanted} if version >= (1, 33) else wanted)
        api = versions.preferred_dra(version)
        return claim_template(f"{DRA}/{api}", f"{driver}/{count}", namespace, {"devices": {"requests": [request]}})


def _words(model: str) -> set[str]:
    return set(re.findall(r"[a-z0-9]+", model.lower()))
