"""A fix, written into the draft as a user would have to: what cannot be edited is made again under another name."""

from collections.abc import Iterable
from functools import partial
from typing import Any, NamedTuple

from planner.engine.results import Advice, DraftEdit
from planner.engine.wording import listed
from planner.kube.fixes import Change, Fix
from planner.kube.kinds import Obj, name_of
from planner.kube.objects import ObjectSet
from planner.kube.templates import JOB_LABELS
from planner.kube.written import changes_object, claim_template
from planner.questions.edits import patches_between

_TEMPLATE, _CLAIM = "ResourceClaimTemplate", "ResourceClaim"
_REFERENCES = {_TEMPLATE: "resourceClaimTemplateName", _CLAIM: "resourceClaimName"}
# Workloads whose controller replaces pods when the template changes.
_EDITABLE = ("Deployment", "StatefulSet", "DaemonSet", "CronJob", "LeaderWorkerSet", "Rollout")


class Target(NamedTuple):
    """What a user would edit for a pod: its workload, or the pod itself."""

    namespace: str
    kind: str
    name: str

    @classmethod
    def of(cls, namespace: str, name: str, workload: str) -> "Target":
        kind, _, owner = workload.partition("/")
        return cls(namespace, kind, owner) if workload else cls(namespace, "Pod", name)


Places = dict[tuple[str, str, str], int]  # in the draft, by Target


class CannotFollow(Exception):
    """The fix is to something that neither the draft nor the snapshot holds."""


def places_in(draft: list[Obj], namespace: str) -> Places:
    return {
        ((obj.get("metadata") or {}).get("namespace") or namespace, obj["kind"], name_of(obj)): index
        for index, obj in enumerate(draft)
    }


class Following:
    """`failed` has the names of each target's pods that found no node."""

    def __init__(
        self,
        snapshot: ObjectSet,
        draft: list[Obj],
        index: Places,
        advice: Advice,
        failed: dict[Target, list[str]],
    ) -> None:
        self._snapshot = snapshot
        self._draft = draft
        self._index = index
        self._advice = advice
        self._failed = failed
        self._changed: dict[int, Obj] = {}
        self._added: list[Obj] = []
        self._steps: list[Obj] = []
        self._remade: list[str] = []
        self.targets = set(failed)  # under the names that they have afterwards

    def edit(self, fix: Fix) -> DraftEdit:
        changes = [fix.pod] if fix.pod else []
        for name, change in fix.claims.items():
            changes += self._change_claim(name, change)
        if changes:
            for target in self._failed:
                self._change_pods(target, changes)
        if steps := [*self._steps, *fix.steps]:
            self._added.append(changes_object(steps))
        patches = [patch for at, obj in self._changed.items() for patch in patches_between(at, self._draft[at], obj)]
        return DraftEdit(patches, self._added, fix.topology_aware)

    @property
    def note(self) -> str:
        return f" It takes recreating {listed(dict.fromkeys(self._remade))}." if self._remade else ""

    def _change_claim(self, name: str, change: Change) -> list[Change]:
        """Gives the change that points the pods at the claim, if it has to be another one."""
        pod = self._advice.pod
        use = next((use for use in pod.claims if name == (use.claim or f"{pod.name}-{use.name}")), None)
        if use is None:
            raise CannotFollow
        target = Target(pod.namespace, _TEMPLATE, use.template) if use.template else Target(pod.namespace, _CLAIM, name)
        stored = self._stored(target)
        source = self._drafted(target) or _as_draft(stored or self._template_like(target, name))
        spec = source.get("spec") or {}
        changed = spec | {"spec": change(spec.get("spec") or {})} if use.template else change(spec)
        source = source | {"spec": changed}
        if stored is None and target in self._index:
            self._put(target, source)
            return []
        # A claim's spec is fixed, and so is a template's. Pods that wait keep the claims that they have.
        renamed = self._free_name(target)
        self._put(target, _named(source, renamed))
        self._remade.append(f"the {'claim template' if use.template else 'claim'} {target.name}")
        if (waiting := self._snapshot.pods.get(pod.key)) and waiting.pending and self._advice.workload:
            self._remade.append("the pending pods, which keep their old claims")
        if pod.name.startswith("claim/"):
            self.targets = {Target(pod.namespace, "Pod", f"claim/{renamed}")}
            return []
        return [partial(_repointed, _REFERENCES[target.kind], target.name, renamed)]

    def _template_like(self, target: Target, claim: str) -> Obj:
        made = self._advice.claims.get(claim)
        if made is None or target.kind != _TEMPLATE:
            raise CannotFollow
        return claim_template(made["apiVersion"], target.name, target.namespace, made["spec"])

    def _change_pods(self, target: Target, changes: list[Change]) -> None:
        stored = self._stored(target)
        source = self._drafted(target) or (stored and _as_draft(stored))
        if not source:
            return self._stand_in(target, changes)
        source = _with_pod_specs(source, changes)
        if stored and target.kind == "Pod":  # a drafted pod takes the place of its namesake
            self._remade.append(f"Pod/{target.name}")
        elif stored and target.kind not in _EDITABLE:
            self.targets ^= {target, target._replace(name=self._free_name(target))}
            source = _named(source, self._free_name(target))
            self._delete([target])
            self._remade.append(f"{target.kind}/{target.name}")
        elif stored and target.kind == "StatefulSet":  # it waits for a pod that is not Ready, rather than replacing it
            waiting = (self._snapshot.pods.get((target.namespace, name)) for name in self._failed[target])
            if stuck := [Target(pod.namespace, "Pod", pod.name) for pod in waiting if pod and pod.pending]:
                self._delete(stuck)
                self._remade.append("its pending pods")
        return self._put(target, source)

    def _stand_in(self, target: Target, changes: list[Change]) -> None:
        """For pending pods whose workload the snapshot lacks: changed copies of them."""
        self.targets.discard(target)
        for name in self._failed[target]:
            own = Target(target.namespace, "Pod", name)
            if (pod := self._snapshot.pods.get((own.namespace, name))) is None or not pod.pending:
                raise CannotFollow
            self._added.append(_with_pod_specs(_as_draft(pod.to_object()), changes))
            self.targets.add(own)
        self._remade.append(f"the pods of {target.kind}/{target.name}")

    def _delete(self, targets: Iterable[Target]) -> None:
        self._steps += [{"delete": target._asdict()} for target in targets]

    def _put(self, target: Target, obj: Obj) -> None:
        if target in self._index:
            self._changed[self._index[target]] = obj
        else:
            self._added.append(obj)

    def _drafted(self, target: Target) -> Obj | None:
        index = self._index.get(target)
        return None if index is None else self._changed.get(index, self._draft[index])

    def _stored(self, target: Target) -> Obj | None:
        if target.kind == "Pod":
            pod = self._snapshot.pods.get((target.namespace, target.name))
            return pod.to_object() if pod else None
        keys = (key for key in self._snapshot.by_kind if key.partition(".")[0] == target.kind)
        return next(filter(None, (self._snapshot.get(key, target.name, target.namespace) for key in keys)), None)

    def _free_name(self, target: Target) -> str:
        names = (target._replace(name=f"{target.name[:50].rstrip('-.')}-v{number}") for number in range(2, 1000))
        return next(each.name for each in names if each not in self._index and not self._stored(each))


def _named(obj: Obj, name: str) -> Obj:
    return obj | {"metadata": obj["metadata"] | {"name": name}}


def _as_draft(stored: Obj) -> Obj:
    """Without what the API server wrote."""
    metadata = {key: value for key, value in stored["metadata"].items() if key in ("name", "namespace", "labels")}
    spec = stored.get("spec") or {}
    if stored["kind"] == "Pod":
        spec = {key: value for key, value in spec.items() if key != "nodeName"}
        if annotations := stored["metadata"].get("annotations"):
            metadata["annotations"] = annotations
    elif stored["kind"] == "Job":
        template = spec.get("template") or {}
        written = template.get("metadata") or {}
        labels = {key: value for key, value in (written.get("labels") or {}).items() if key not in JOB_LABELS}
        spec = {key: value for key, value in spec.items() if key != "selector"}
        spec["template"] = template | {"metadata": written | {"labels": labels}}
    return {"apiVersion": stored["apiVersion"], "kind": stored["kind"], "metadata": metadata, "spec": spec}


def _with_pod_specs(value: Any, changes: list[Change]) -> Any:
    if isinstance(value, list):
        return [_with_pod_specs(item, changes) for item in value]
    if not isinstance(value, dict):
        return value
    if not isinstance(value.get("containers"), list):
        return {key: _with_pod_specs(item, changes) for key, item in value.items()}
    for change in changes:
        value = change(value)
    return value


def _repointed(field: str, old: str, new: str, spec: Obj) -> Obj:
    uses = [use | {field: new} if use.get(field) == old else use for use in spec.get("resourceClaims") or ()]
    return spec | {"resourceClaims": uses} if uses else spec
