"""What webhooks added to a running pod, found by comparing it with its template, and added to a new one."""

from typing import NamedTuple

from planner.kube.kinds import Obj, dig
from planner.kube.pods import Pod

_WHOLE_FIELDS = ("runtimeClassName", "priorityClassName", "schedulerName")
_UNREMARKABLE = ("default-scheduler", "", None)
_OPTED_OUT = ("false", "disabled")


class SamplePod(NamedTuple):
    pod: Pod
    template: Obj  # that it was made from


def injected(new: Pod, running: Obj, expected: Obj) -> tuple[Obj, list[str]]:
    """The new pod's spec with whatever `running` has beyond `expected`, and the names of what takes room."""
    spec = dict(new.shape.spec)
    added = list[str]()
    marks = (*new.labels.items(), *new.annotations.items())
    wants_sidecars = not any("inject" in key and value in _OPTED_OUT for key, value in marks)
    for field in ("initContainers", "containers"):
        has, wrote = ({each.get("name"): each for each in one.get(field) or ()} for one in (running, expected))
        own = {each.get("name"): each for each in spec.get(field) or ()}
        for name, container in has.items():
            if name in wrote and name in own:
                own[name] = _with_resources(own[name], container, wrote[name], added)
            elif name not in wrote and name not in own and wants_sidecars:
                own[name] = container
                added.append(f"the container {name}")
        if own:
            spec[field] = list(own.values())
    tolerations = spec.get("tolerations") or []
    known = [*(expected.get("tolerations") or ()), *tolerations]
    if more := [each for each in running.get("tolerations") or () if each not in known]:
        spec["tolerations"] = [*tolerations, *more]
    if selector := _beyond(running.get("nodeSelector"), expected.get("nodeSelector"), spec.get("nodeSelector")):
        spec["nodeSelector"] = (spec.get("nodeSelector") or {}) | selector
        added += [f"the node selector {key}" for key in selector]
    for field in _WHOLE_FIELDS:
        if running.get(field) not in _UNREMARKABLE and all(one.get(field) in _UNREMARKABLE for one in (expected, spec)):
            spec[field] = running[field]
    return spec, added


def _with_resources(container: Obj, running: Obj, expected: Obj, added: list[str]) -> Obj:
    """A resource that either template mentions is the template's to set."""
    stated = [dig(one, "resources", side) for one in (container, expected) for side in ("requests", "limits")]
    resources = dict(container.get("resources") or {})
    for side in ("requests", "limits"):
        if more := _beyond(dig(running, "resources", side), *stated):
            resources[side] = (resources.get(side) or {}) | more
            added += [f"a request for {name}" for name in more if side == "requests"]
    return container | {"resources": resources} if resources else container


def _beyond(running: Obj | None, *known: Obj | None) -> Obj:
    return {key: value for key, value in (running or {}).items() if not any(key in (each or ()) for each in known)}
