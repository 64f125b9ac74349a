"""Every node's verdict and scores for one pod."""

from planner.engine.cluster.state import Cluster
from planner.engine.results import NodeVerdict
from planner.engine.scheduler.cycle import Filtered, Scheduler
from planner.engine.scheduler.framework import Stop


def node_verdicts(scheduler: Scheduler, filtered: Filtered) -> dict[str, NodeVerdict]:
    verdicts: dict[int, NodeVerdict] = {}
    for plugin, failure, _ in scheduler.refusals(filtered):
        for row in failure.nodes.nonzero()[0].tolist():
            reasons = verdicts.setdefault(row, NodeVerdict(False, plugin=plugin, reasons=[])).reasons
            if failure.reason not in reasons:
                reasons.append(failure.reason)
    rows = filtered.feasible.nonzero()[0]
    scores = {name: column.tolist() for name, column in scheduler.scores(filtered, rows).items()} if len(rows) else {}
    for position, row in enumerate(rows.tolist()):
        own = {name: column[position] for name, column in scores.items()}
        verdicts[row] = NodeVerdict(True, sum(own.values()), own)
    return {scheduler.cluster.nodes.names[row]: verdicts[row] for row in sorted(verdicts)}


def stopped_verdicts(cluster: Cluster, stop: Stop) -> dict[str, NodeVerdict]:
    verdict = NodeVerdict(False, plugin=stop.plugin, reasons=[str(stop)])
    return dict.fromkeys(cluster.nodes.names_in(cluster.present), verdict)
