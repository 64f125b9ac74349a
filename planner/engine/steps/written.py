"""The steps of a Changes object, as they are written."""

from difflib import get_close_matches
from typing import Annotated, Literal

from msgspec import Meta, Struct

from planner.kube.errors import InputError
from planner.kube.kinds import Obj
from planner.kube.typed import convert

# Twice the nodes that Kubernetes supports in a cluster.
MAX_ADDED_NODES = 10_000


class Step(Struct, forbid_unknown_fields=True, rename="camel"):
    pass


class OnNodes(Step):
    """Applies to the named nodes, and to those with all of the selector's labels."""

    nodes: list[str] = []
    selector: dict[str, str] = {}


class Taint(Step):
    key: str
    value: str = ""
    effect: Literal["NoSchedule", "PreferNoSchedule", "NoExecute"] = "NoSchedule"


class AddNodes(Step):
    like: str
    count: Annotated[int, Meta(ge=0)] = 1
    labels: dict[str, str] = {}


class Drain(OnNodes):
    pass


class RemoveNodes(OnNodes):
    pass


class Cordon(OnNodes):
    pass


class Uncordon(OnNodes):
    pass


class LabelNodes(OnNodes):
    set: dict[str, str] = {}
    remove: list[str] = []


class TaintNodes(OnNodes):
    add: list[Taint] = []
    remove: list[str] = []  # keys


class KubeletConfig(OnNodes):
    set: Obj = {}


class OnDevice(Step, kw_only=True):
    device: str
    node: str = ""  # the device's node, or its pool
    pool: str = ""
    driver: str = ""  # needed only where two drivers use the same name


class FailDevice(OnDevice):
    pass


class TaintDevice(OnDevice, kw_only=True):
    taint: Taint


class OnObject(Step, kw_only=True):
    kind: str
    name: str
    namespace: str = ""


class Scale(OnObject, kw_only=True):
    replicas: Annotated[int, Meta(ge=0)]


class Delete(OnObject):
    pass


STEPS: dict[str, type[Step]] = {
    "addNodes": AddNodes,
    "removeNodes": RemoveNodes,
    "drain": Drain,
    "cordon": Cordon,
    "uncordon": Uncordon,
    "label": LabelNodes,
    "taint": TaintNodes,
    "kubeletConfig": KubeletConfig,
    "failDevice": FailDevice,
    "taintDevice": TaintDevice,
    "scale": Scale,
    "delete": Delete,
}


def read_steps(changes: Obj) -> list[tuple[str, Step]]:
    """Each step, with its field path for errors."""
    written = changes.get("steps")
    if not isinstance(written, list):
        raise InputError("expected a list of steps", obj="Changes", field="steps")
    steps = []
    for index, step in enumerate(written):
        field = f"steps[{index}]"
        if not isinstance(step, dict) or len(step) != 1:
            raise InputError(f"a step has exactly one of: {', '.join(STEPS)}", obj="Changes", field=field)
        ((name, body),) = step.items()
        if name not in STEPS:
            near = get_close_matches(str(name), STEPS, 1)
            advice = f"did you mean {near[0]}?" if near else f"the steps are {', '.join(STEPS)}"
            raise InputError(f'"{name}" is not a step; {advice}', obj="Changes", field=field)
        steps.append((f"{field}.{name}", convert(body, STEPS[name], obj="Changes", field=f"{field}.{name}")))
    return steps
