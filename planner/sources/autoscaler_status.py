"""The Cluster Autoscaler's node groups, out of the ConfigMap in which it reports. Its messages are not kept."""

import re

import msgspec

from planner.kube.errors import InputError
from planner.kube.kinds import OWN_API, Obj, dig, name_of

CONFIG_MAP = "cluster-autoscaler-status"
FIELD_SELECTOR = f"metadata.name={CONFIG_MAP}"
_HOMES = ("kube-system", "openshift-machine-api", "cluster-autoscaler")
# Before 1.30 the report is text for people to read.
_OLD_GROUP = re.compile(r"^ *Name: +(\S+)\s+Health: +(\w+) .*cloudProviderTarget=(\d+) .*max(?:Size)?=(\d+)", re.M)
_OLD_SCALE_UP = re.compile(r"ScaleUp: +(\w+)")


class _Condition(msgspec.Struct, rename="camel"):
    status: str = ""
    cloud_provider_target: int = 0
    max_size: int = 0


class _Group(msgspec.Struct, rename="camel"):
    name: str
    health: _Condition
    scale_up: _Condition = msgspec.field(default_factory=_Condition)


class _Report(msgspec.Struct, rename="camel"):
    node_groups: list[_Group] | None = None


def holds_status(obj: Obj) -> bool:
    is_config_map = (obj.get("apiVersion"), obj.get("kind")) == ("v1", "ConfigMap")
    return is_config_map and name_of(obj) == CONFIG_MAP and isinstance(dig(obj, "data", "status"), str)


def status_in(config_maps: list[Obj]) -> Obj:
    """Anyone can make a ConfigMap of that name, so one in the autoscaler's usual namespace wins. Raises InputError."""
    chosen = [each for each in config_maps if dig(each, "metadata", "namespace") in _HOMES] or config_maps
    groups = {group["name"]: group for each in chosen for group in _groups(each["data"]["status"])}
    head = {"apiVersion": OWN_API, "kind": "AutoscalerStatus", "metadata": {"name": CONFIG_MAP}}
    return head | {"nodeGroups": list(groups.values())}


def _groups(report: str) -> list[Obj]:
    if report.lstrip().startswith("Cluster-autoscaler status at"):
        groups = []
        for found in _OLD_GROUP.finditer(report):
            growing = _OLD_SCALE_UP.search(report, found.end())
            health = _Condition(found[2], int(found[3][:9]), int(found[4][:9]))
            groups.append(_Group(found[1], health, _Condition(growing[1] if growing else "")))
    else:
        try:
            groups = msgspec.yaml.decode(report, type=_Report).node_groups or []
        except (msgspec.DecodeError, RecursionError, ValueError):
            raise InputError("it is neither the YAML nor the text that the autoscaler writes") from None
    return [
        {
            "name": group.name,
            "health": group.health.status,
            "scaleUp": group.scale_up.status,
            "target": group.health.cloud_provider_target,
            "maxSize": group.health.max_size,
        }
        for group in groups
    ]
