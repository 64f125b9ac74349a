"""A Placement's CEL expressions: the variable managedCluster, and OCM's functions scores() and parseJSON()."""

import json
import re
from collections.abc import Iterable
from contextvars import ContextVar
from functools import cache, lru_cache
from typing import Any

import msgspec

from planner.engine.fleet import amounts
from planner.engine.fleet.members import Member, Scores
from planner.engine.fleet.selecting import Misconfigured
from planner.kube.cel import CelInvalid, CelRuntimeError, CelUnsupported
from planner.kube.cel.environment import CelProgram, Environment, Function
from planner.kube.kinds import Obj, annotations_of, dig
from planner.kube.kinds.fleet import WITHHELD
from planner.kube.objects import Key
from planner.kube.typed import as_stored

Path = tuple[str, ...]
_USE = re.compile(r"\bmanagedCluster\b((?:\.\w+)*)(\s*\()?")
# OCM picks its own libraries, and has fewer than the API server.
_LEFT_OUT = ("bindings", "literal-checks", "sets", "two-variable", "semver-normalize", "list-extensions")
# Programs are compiled once for all hubs, so scores() is told whose scores to read.
_SCORES: ContextVar[dict[Key, Scores]] = ContextVar("scores")


def _scores(cluster: Any, resource: str) -> list[Obj]:
    name = dig(cluster, "metadata", "name")
    found = _SCORES.get().get((name, resource)) if isinstance(name, str) else None
    if found is None:
        raise CelRuntimeError(f"the cluster has no AddOnPlacementScore {resource}")
    return [{"name": name, "value": value} for name, value in found.values.items()]


def _parse_json(text: str) -> Any:
    try:
        msgspec.json.decode(text)  # unlike json, it refuses NaN
        return json.loads(text, parse_int=float)  # to Go, every number is a double
    except (ValueError, RecursionError):
        raise CelRuntimeError("parseJSON() was given text that is not JSON") from None


@cache
def _environment(*without: str) -> Environment:
    functions = [
        Function("scores", "dyn.(string) -> list(dyn)", _scores),
        Function("parseJSON", "string.() -> dyn", _parse_json),
        Function("reverse", "string.() -> string", lambda text: text[::-1]),  # OCM has a newer strings library
    ]
    return Environment((1, 34), {"managedCluster": "map(string, dyn)"}, functions, without=_LEFT_OUT + without)


@lru_cache(maxsize=1024)
def _program(expression: str) -> CelProgram:
    # An int compared with a double is refused when the types are known, yet works when they only meet at run time.
    _environment("mixed-comparisons").compile(expression)
    return _environment().compile(expression)


def check(expression: str, field: str) -> None:
    try:
        _program(expression)
    except CelInvalid as error:
        raise Misconfigured(str(error), field) from None


@lru_cache(maxsize=1024)
def _paths_read(expression: str) -> tuple[Path, ...]:
    """Fields that cover all that an expression can read. The empty path is the whole cluster."""
    if "//" in expression:  # a comment could stand between a method and its bracket
        return ((),)
    paths = set()
    for fields, call in _USE.findall(expression):
        path = tuple(fields.split(".")[1:])
        if not call:
            paths.add(path)
        elif path == ("scores",):
            paths.add(("metadata", "name"))
        else:
            paths.add(path[:-1])
    return tuple(sorted(path for path in paths if not any(path[:n] in paths for n in range(len(path)))))


def _only(whole: Obj, paths: Iterable[Path]) -> Obj:
    part: Obj = {}
    for path in paths:
        if not path:
            return whole
        source, target = whole, part
        for depth, key in enumerate(path, 1):
            if key not in source:
                break
            if depth == len(path) or not isinstance(source[key], dict):
                target[key] = source[key]
                break
            source = source[key]
            target = target.setdefault(key, {})
    return part


def as_seen(cluster: Member) -> Obj:
    """The cluster after a round trip through the controller's Go types."""
    obj, typed = cluster.obj, cluster.typed
    if b"null" in msgspec.json.encode(obj):
        obj = as_stored(obj)
    spec = {key: value for key, value in obj.get("spec", {}).items() if value}
    spec |= {"hubAcceptsClient": typed.spec.hub_accepts_client}
    spec |= {"leaseDurationSeconds": typed.spec.lease_duration_seconds}
    if "taints" in spec:
        spec["taints"] = [{"timeAdded": None} | {k: v for k, v in taint.items() if v} for taint in spec["taints"]]
    status: Obj = {"conditions": None, "version": {}}
    status |= {key: value for key, value in obj.get("status", {}).items() if value}
    for field in {"allocatable", "capacity"} & status.keys():
        status[field] = {name: amounts.canonical(value) for name, value in status[field].items()}
    metadata = {key: value for key, value in obj["metadata"].items() if value}
    return {"metadata": metadata, "spec": spec, "status": status}


class Evaluator:
    """Evaluates an expression once per distinct value of the fields that it reads."""

    def __init__(self, scores: dict[Key, Scores]) -> None:
        self.scores = scores
        self._seen: dict[str, Obj] = {}
        self._by_cluster: dict[tuple[str, str], str] = {}
        self._by_value: dict[tuple[str, bytes], str] = {}

    def miss(self, expressions: Iterable[str], cluster: Member) -> str:
        """Why the cluster does not match them all; empty if it does."""
        for expression in expressions:
            key = (expression, cluster.name)
            if key not in self._by_cluster:
                self._by_cluster[key] = self._miss(expression, cluster)
            if self._by_cluster[key]:
                return self._by_cluster[key]
        return ""

    def _miss(self, expression: str, cluster: Member) -> str:
        if cluster.name not in self._seen:
            self._seen[cluster.name] = as_seen(cluster)
        part = _only(self._seen[cluster.name], _paths_read(expression))
        if "annotations" in expression:
            for name, value in annotations_of(part).items():
                if value == WITHHELD and name in expression:
                    raise CelUnsupported(f"it reads the annotation {name}, whose value a snapshot does not keep")
        key = (expression, msgspec.json.encode(part))
        if key not in self._by_value:
            self._by_value[key] = self._evaluate(expression, part)
        return self._by_value[key]

    def _evaluate(self, expression: str, cluster: Obj) -> str:
        token = _SCORES.set(self.scores)
        try:
            value = _program(expression).evaluate({"managedCluster": cluster})
        except CelRuntimeError as error:
            return f"CEL fails, which OCM counts as no match ({error}): {expression}"
        finally:
            _SCORES.reset(token)
        if not isinstance(value, bool):
            return f"CEL gives neither true nor false, which OCM counts as no match: {expression}"
        return "" if value else f"CEL is false: {expression}"
