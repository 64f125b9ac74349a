"""A claim's needs in a few words."""

from planner.engine.dra.demand import Demand
from planner.engine.wording import counted
from planner.kube.devices.aliases import category_of
from planner.kube.devices.capacity import show_amount
from planner.kube.devices.claims import Option

_NOUNS = {"gpu": "GPU", "nic": "NIC", "cpu": "CPU device", "other": "device"}


def noun(option: Option) -> str:
    return _NOUNS[category_of(option.driver or option.device_class)]


def short_name(attribute: str) -> str:
    return attribute.rpartition("/")[2]


def agreement(kind: str, attribute: str) -> str:
    return f"{'the same' if kind == 'matchAttribute' else 'different'} {short_name(attribute)}"


def wanted(option: Option) -> str:
    """Such as "2 GPUs of class gpu.nvidia.com that match its selector"."""
    amount = f"every {noun(option)}" if option.count is None else counted(option.count, noun(option))
    words = f"{amount} of class {option.device_class}"
    if option.selectors and option.selectors != ("true",):
        words += f" matching {'a selector' if len(option.selectors) == 1 else 'selectors'}"
    if option.capacity:
        words += " with " + ", ".join(f"{show_amount(size)} of {short_name(name)}" for name, size in option.capacity)
    return words


def shortfall(demand: Demand) -> str:
    plan = demand.plan
    parts = [" or ".join(wanted(choice.option) for choice in step) for step in plan.steps]
    needs = " and ".join(
        part if parts.count(part) == 1 else f"{parts.count(part)} × {part}" for part in dict.fromkeys(parts)
    )
    for rule in dict.fromkeys(agreement(each.kind, each.attribute) for each in plan.constraints):
        needs += f", with {rule}"
    return f"The node cannot give {needs}."
