"""The sentence for each notice of a simulation."""

from collections import defaultdict
from collections.abc import Iterable

from planner.engine.events import Notice
from planner.engine.wording import listed

# Notices of one code and detail make one sentence. {who} lists their subjects.
_WARNINGS = {
    **dict.fromkeys(
        ("warning", "topology-lacks", "topology-contradicts", "init-held", "unlisted", "far-devices"), "{detail}"
    ),
    "loops": "{who} would loop: its pods are scheduled, refused by the kubelet with {detail}, and made again.",
    "loops-to-limit": "{who} would loop: its pods are scheduled, refused by the kubelet with {detail}, and made again "
    "until it reaches its backoffLimit.",
    "undetermined": "Whether {who} would fit is unknown: {detail}.",
    "no-kueue": "{who} names the queue {detail}, which does nothing: the cluster does not run Kueue.",
    "suspended": "{who} is suspended; the answer is for when it is resumed.",
    "comes-back": "The drain evicts {who}, whose replacement comes back to a drained node.",
    "not-created": "The API server would not create {who}: {detail}.",
    "finished": "{who} has finished, so applying it again makes no pods. To run it again, give it another name.",
    "not-restarted": "The running pods of {who} keep their old template, as its controller does not replace them. "
    "To try the new one, give it another name.",
    "over-quota": "The API server would not create {who}: {detail}.",
    "pod-replaced": "A running pod's {detail} is immutable, so the answer is for deleting {who} and creating it again.",
    "preempts-static": "{who} preempts the static pod {detail}, which its kubelet keeps running. The node may then "
    "refuse it.",
    "breaks-budget": "Preempting for {who} breaks a PodDisruptionBudget on {detail}.",
    "budgets-unread": "Victims were chosen without PodDisruptionBudgets, which were not readable.",
    "no-topology": "The kubelet policy was not tried on {who}, with no known topology.",
    "empty-dir": "The drain deletes the emptyDir data of {who}, which kubectl does only with --delete-emptydir-data.",
}
# Where the details differ from node to node or from pod to pod, this stands for them all.
_ALIKE = {
    "topology-contradicts": "The topology of {who} contradicts the Node's own count of CPUs or devices; it may be out "
    "of date, or another node's.",
    "init-held": "On {who}, finished init containers keep CPUs or devices that the kubelet does not list, so less is "
    "free than shown.",
    "unlisted": "On {who}, the kubelet has not listed every pod; what they hold is worked out from their requests.",
    "far-devices": "{who} would get DRA devices on another NUMA node than their exclusive CPUs. DRA devices take no "
    "part in the Topology Manager, so the kubelet admits them all the same.",
    "preempts-static": "Preempting for {who} takes the static pods {details}, which their kubelets keep running. The "
    "nodes may then refuse the new pods.",
    "breaks-budget": "Preempting for {who} breaks PodDisruptionBudgets on {details}.",
}
_ASSUMPTIONS = {
    "env-unknown": "Env values and arguments of {who} were not compared, since this snapshot has no digest of them. "
    "A change to those alone would be a rollout.",
    "injected": "New pods get {detail}, which admission added to {who}.",
    "autoscaled": "The HorizontalPodAutoscaler {who} from {detail} replicas.",
    "stopped": "The draft suspends {who}, so its pods end.",
    "next-run": "The running Job of {who} keeps its template. The answer is for the next run, once that Job has ended.",
    "job-unseen": "The snapshot lacks {who}, so retries are taken to be left.",
    "pruned": "Deleted, as the base has it and the draft does not: {who}.",
    "hook-skipped": "Left out, as Helm does not run such a hook on {detail}: {who}.",
    "hook-run": "Run to its end {detail} the release, as a Helm hook: {who}.",
    "racked": "New nodes fill their original's {who} up to {detail} of their kind, the most in any, then start others.",
    "rack-size-unknown": "New nodes join their original's {who}: the snapshot does not show how many one holds.",
    "stage-run": "In {who}, {detail} runs to its end before the Jobs that depend on it are made.",
    "machine-moves": "KubeVirt migrates or restarts {who} on another node. Its own disruption budgets are ignored.",
    "unread-owner": "Stowplan does not read {who}, and takes it that such a controller makes a lost pod again.",
}


def warnings_in(notices: Iterable[Notice]) -> list[str]:
    return _worded(notices, _WARNINGS)


def assumptions_in(notices: Iterable[Notice]) -> list[str]:
    return _worded(notices, _ASSUMPTIONS)


def _worded(notices: Iterable[Notice], sentences: dict[str, str]) -> list[str]:
    groups: defaultdict[tuple[str, str], list[Notice]] = defaultdict(list)
    for notice in notices:
        if notice.code in sentences:
            groups[notice.code, "" if notice.code in _ALIKE else notice.detail].append(notice)
    found = []
    for (code, _), alike in groups.items():
        who = listed(dict.fromkeys(each.subject for each in alike))
        details = {each.detail: None for each in alike}
        words = _ALIKE[code] if len(details) > 1 else sentences[code]
        found.append(words.format(who=who, detail=alike[0].detail, details=listed(details)))
    return found
