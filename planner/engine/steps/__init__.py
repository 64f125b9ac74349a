"""The steps of a Changes object. Each is one module, named as the step is, that offers its class as STEP."""

import re
from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from planner.engine.steps.base import Step
from planner.engine.wording import did_you_mean
from planner.kube.errors import InputError
from planner.kube.kinds import Obj
from planner.kube.typed import convert


@cache
def step_modules() -> dict[str, str]:
    """By each step's name as it is written."""
    modules = (module.name for module in iter_modules(__path__) if module.name != "base")
    return {re.sub("_(.)", lambda found: found[1].upper(), module): f"{__name__}.{module}" for module in modules}


def read_steps(changes: Obj) -> list[tuple[str, Step]]:
    """Each step, with its field path for errors."""
    written = changes.get("steps")
    known = step_modules()
    if not isinstance(written, list):
        raise InputError("expected a list of steps", obj="Changes", field="steps")
    steps = []
    for index, step in enumerate(written):
        field = f"steps[{index}]"
        if not isinstance(step, dict) or len(step) != 1:
            raise InputError(f"a step has exactly one of: {', '.join(known)}", obj="Changes", field=field)
        ((name, body),) = step.items()
        if name not in known:
            advice = did_you_mean(str(name), known) or f"; the steps are {', '.join(known)}"
            raise InputError(f'"{name}" is not a step{advice}', obj="Changes", field=field)
        field = f"{field}.{name}"
        steps.append((field, convert(body, import_module(known[name]).STEP, obj="Changes", field=field)))
    return steps
