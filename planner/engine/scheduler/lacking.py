"""Why nodes lack a label or a resource, where a count of them would not tell a typing error from a full cluster."""

from difflib import get_close_matches

from planner.engine.cluster.nodes import Mask, NodeTable
from planner.engine.wording import counted, listed
from planner.kube.accelerators.vendors import category_of
from planner.kube.kinds import dig
from planner.kube.quantity import amounts
from planner.kube.requests import is_extended
from planner.kube.selectors import Selector


def unmet_label(nodes: NodeTable, selector: Selector) -> str:
    """The first requirement that no node at all meets, with what they have instead."""
    for wanted in selector:
        if wanted.operator in ("In", "Exists") and not nodes.meeting(wanted).any():
            if values := nodes.domains(wanted.key).values:
                near = get_close_matches(next(iter(wanted.values), ""), values, 3) or sorted(values)
                others = " and others" if len(near) < len(values) else ""
                return f"The nodes have {wanted.key} only as {listed(near)}{others}."
            near = get_close_matches(wanted.key, {key for labels in nodes.labels[:200] for key in labels}, 1, 0.8)
            return f"No node has the label {wanted.key}" + (f"; did you mean {near[0]}?" if near else ".")
    return ""


def instead_of(nodes: NodeTable, resource: str, short: Mask) -> str:
    """For nodes that have none of a device plugin's resource to give."""
    if not is_extended(resource):
        return ""
    statuses = [nodes.objects[row].get("status") for row in short.nonzero()[0][:200].tolist()]
    if sick := sum(amounts(dig(status, "capacity")).get(resource, 0) > 0 for status in statuses):
        return f"On {counted(sick, 'node')} its devices are unhealthy, or its device plugin has stopped."
    offered = [name for name in nodes.resources if is_extended(name) and nodes.allocatable(name)[short].any()]
    category = category_of(resource)
    alike = [name for name in offered if category_of(name) == category != "other"]
    others = get_close_matches(resource, offered, 3, 0.85) or alike
    return f"They offer {listed(others)}." if others else ""
