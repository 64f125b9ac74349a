"""How fast each group's use of GPUs has grown, for a forecast that follows the cluster's history."""

import math
import statistics
from datetime import timedelta

from planner.inventory.models import Snapshot
from planner.kube.errors import InputError
from planner.kube.kinds import Obj
from planner.scenarios.usage_history import history_of
from planner.survey.gpu_hours import OTHERS

_DAYS_READ, _FEWEST_SAMPLES = 365, 3
_FEWEST_DAYS, _ENOUGH_DAYS = 14, 300
_DAYS_IN = {"month": 365 / 12, "quarter": 365 / 4, "year": 365}


def with_history(snapshot: Snapshot, params: Obj) -> Obj:
    """A forecast's parameters, with a percentage for each growth that has none."""
    given = {each["group"]: each for each in params["growth"]}
    if all(each["percent"] is not None for each in given.values()):
        return params
    moments = [m for m in history_of(snapshot.cluster, params["by"], _DAYS_READ).moments if m.at <= snapshot.taken_at]
    days = [(moment.at - moments[0].at) / timedelta(days=1) for moment in moments]

    # A few weeks' rise, compounded over a year, would ask for thousands of nodes.
    ahead = params["periods"] * _DAYS_IN[params["period"]]
    fewest_days = min(max(math.floor(ahead / 2), _FEWEST_DAYS), _ENOUGH_DAYS)

    def measured(group: str) -> Obj | None:
        """The steady rate that fits best, by least squares on the logarithm."""
        held = [moment.gpus.get(group, 0) if group else sum(moment.gpus.values()) for moment in moments]
        points = [(day, math.log(gpus)) for day, gpus in zip(days, held, strict=True) if gpus > 0]
        if len(points) < _FEWEST_SAMPLES or points[-1][0] - points[0][0] < fewest_days:
            return None
        slope = statistics.linear_regression(*zip(*points, strict=True)).slope
        factor = math.exp(min(slope * _DAYS_IN[params["period"]], math.log(11)))
        return {"group": group, "percent": min(round(100 * (factor - 1), 1), 1_000), "measured": True}

    found = {group: each if each["percent"] is not None else measured(group) for group, each in given.items()}
    for group, growth in found.items():
        if growth is None:
            subject = group or "the cluster"
            raise InputError(
                f"{subject} has too little history by {params['by']}: looking {ahead:,.0f} days ahead takes "
                f"{_FEWEST_SAMPLES} snapshots in which it holds GPUs, over {fewest_days} days or more; "
                "look less far ahead, or give a percentage",
                field="growth",
            )
    # A group with too little history of its own grows as the whole cluster has.
    groups = []
    if "" in given and given[""]["percent"] is None:
        groups = sorted(moments[-1].gpus.keys() - found.keys() - {OTHERS})
    return params | {"growth": [*filter(None, map(measured, groups)), *found.values()][-1_000:]}
