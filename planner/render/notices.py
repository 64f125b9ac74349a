"""The sentence for each notice of a simulation."""

from collections import defaultdict
from collections.abc import Iterable

from planner.engine.events import Notice
from planner.engine.wording import listed

# Notices of one code and detail make one sentence. {who} lists their subjects.
_WARNINGS = {
    "warning": "{detail}",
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
    "stage-run": "In {who}, {detail} runs to its end before the Jobs that depend on it are made.",
    "machine-moves": "KubeVirt migrates or restarts {who} on another node. Its own disruption budgets are ignored.",
    "unread-owner": "Stowplan does not read {who}, and takes it that such a controller makes a lost pod again.",
}


def warnings_in(notices: Iterable[Notice]) -> list[str]:
    return _worded(notices, _WARNINGS)


def assumptions_in(notices: Iterable[Notice]) -> list[str]:
    return _worded(notices, _ASSUMPTIONS)


def _worded(notices: Iterable[Notice], sentences: dict[str, str]) -> list[str]:
    subjects: defaultdict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for code, subject, detail in notices:
        if code in sentences:
            subjects[code, detail][subject] = None
    return [sentences[code].format(who=listed(who), detail=detail) for (code, detail), who in subjects.items()]
