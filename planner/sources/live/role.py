"""The least access that a live import needs. deploy/render.py writes it into the Helm chart."""

from planner.kube.kinds import Obj
from planner.sources import autoscaler_status, kueue_config
from planner.sources.command import plurals_by_group

NAME, NAMESPACE = "stowplan-reader", "stowplan"


def rules() -> list[Obj]:
    kinds = [{"apiGroups": [group], "resources": names} for group, names in plurals_by_group().items()]
    names = [kueue_config.CONFIG_MAP, autoscaler_status.CONFIG_MAP]
    settings = {"apiGroups": [""], "resources": ["configmaps"], "resourceNames": names}
    return [rule | {"verbs": ["list"]} for rule in (*kinds, settings)]
