"""Searching, filtering and sorting the node and device lists, for pages and REST alike."""

from functools import reduce
from operator import or_
from typing import Any

import django_filters
from django.db.models import F, Q, QuerySet

from planner.inventory.models import DeviceRow, NodeRow

NODE_SORTS = (
    "name",
    "pool",
    "zone",
    "instance_type",
    "capacity_type",
    "version",
    "state",
    "model",
    "gpus",
    "gpus_free",
    "nics_free",
    "cpu_used",
    "memory_used",
    "pods",
)
DEVICE_SORTS = ("node", "name", "model", "memory", "numa", "state", "used", "holders")
NODE_STATES = ("ready", "cordoned", "not-ready")
DEVICE_STATES = ("free", "partial", "allocated", "unavailable", "unknown")
CATEGORIES = ("gpu", "nic", "cpu", "other")
_MOST_WORDS = 5


def _choice(values: tuple[str, ...], **options: Any) -> django_filters.ChoiceFilter:
    return django_filters.ChoiceFilter(choices=[(value, value) for value in values], **options)


def _sort(fields: tuple[str, ...]) -> django_filters.ChoiceFilter:
    return _choice((*fields, *(f"-{field}" for field in fields)), method="order", help_text="With - for descending.")


class _ListFilter(django_filters.FilterSet):
    q = django_filters.CharFilter(method="search", max_length=200, help_text="Words that must all occur.")
    searched: tuple[str, ...] = ()

    def search(self, rows: QuerySet, name: str, text: str) -> QuerySet:
        for word in text.split()[:_MOST_WORDS]:
            rows = rows.filter(reduce(or_, (Q(**{f"{field}__icontains": word}) for field in self.searched)))
        return rows

    def order(self, rows: QuerySet, name: str, key: str) -> QuerySet:
        """Ties keep the list's own order, so that pages never overlap."""
        column = F(key.removeprefix("-"))
        first = column.desc(nulls_last=True) if key.startswith("-") else column.asc(nulls_last=True)
        return rows.order_by(first, *rows.query.order_by)


class NodeFilter(_ListFilter):
    searched = ("name", "pool", "zone", "model", "taints", "instance_type", "capacity_type", "version")
    state = _choice(NODE_STATES)
    free_gpus = django_filters.NumberFilter(
        "gpus_free", "gte", min_value=0, max_value=10**9, decimal_places=0, help_text="At least this many free GPUs."
    )
    sort = _sort(NODE_SORTS)

    class Meta:
        model = NodeRow
        fields = ["pool", "zone", "instance_type", "capacity_type", "version"]


class DeviceFilter(_ListFilter):
    searched = ("node", "name", "model", "driver", "profile", "holders", "pci_address")
    state = _choice(DEVICE_STATES)
    category = _choice(CATEGORIES)
    sort = _sort(DEVICE_SORTS)

    class Meta:
        model = DeviceRow
        fields = ["node", "node_pool", "model", "driver"]
