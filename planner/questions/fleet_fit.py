"""Whether a workload fits the clusters that a Placement ranks, which OCM itself never asks."""

from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import datetime

import msgspec

from planner.engine.fleet import manifests
from planner.engine.fleet.results import PlacementResult, Verdict
from planner.engine.results import Answer, ClaimResult, PodResult
from planner.engine.wording import counted, listed
from planner.kube.kinds import Obj
from planner.kube.versions import show_time

SCORE_RESOURCE = "stowplan-fit"
ANY_CLUSTER = "stowplan-any-cluster"  # the name of a Placement that only asks which clusters fit
_MOST_WARNINGS = 10


class ClusterFit(msgspec.Struct):
    """The draft's workload on one cluster."""

    cluster: str
    verdict: Verdict
    wanted: int = 0
    fitting: int = 0
    preempted: int = 0
    reason: str = ""  # why some do not fit, or why nobody knows
    warnings: list[str] = []  # such as a quota that it would exceed


class ClusterCandidate(msgspec.Struct):
    cluster: str
    chosen: bool
    score: int | None
    text: str  # "chosen, but only 3 of 8 replicas fit"
    fit: ClusterFit


class PlacementFit(msgspec.Struct):
    namespace: str
    name: str
    summary: str
    verdict: Verdict  # on the chosen clusters
    candidates: list[ClusterCandidate]  # the chosen first, then by score


def candidates_of(placement: PlacementResult) -> list[str]:
    """The clusters that it chose or could have chosen."""
    chosen = set(placement.clusters)
    return sorted(dict.fromkeys([*placement.scores, *placement.clusters]), key=lambda name: name not in chosen)


def unknown(cluster: str, reason: str = "There is no snapshot of this cluster.") -> ClusterFit:
    return ClusterFit(cluster, "unknown", reason=reason)


def fit_from(cluster: str, answer: Answer) -> ClusterFit:
    """Only the drafted pods count: the cluster's own pending pods are not the workload's fault."""
    pods = [pod for pod in answer.pods if pod.origin == "draft"]
    tried: list[PodResult | ClaimResult] = [*(pods or answer.claims)]
    counts = Counter(each.status for each in tried)
    verdict: Verdict = "fits"
    if counts.keys() - {"scheduled"}:
        verdict = "does-not-fit" if counts.keys() - {"scheduled", "unknown"} else "unknown"
    failed = next((each for each in tried if each.status != "scheduled"), None)
    reason = failed.message if failed else ""
    if not failed and not answer.pending_only and answer.verdict != "fits":
        # Such as a kind that is not read, a pod that would never start, or an object that a quota refuses.
        verdict, reason = answer.verdict, answer.summary
    if failed and failed.explanation is not None:
        reason = answer.explanations[failed.explanation].summary
    preempted = len({victim for pod in pods for victim in pod.preempted})
    return ClusterFit(
        cluster, verdict, len(tried), counts["scheduled"], preempted, reason, answer.warnings[:_MOST_WARNINGS]
    )


def compare(placement: PlacementResult, fits: Mapping[str, ClusterFit]) -> PlacementFit:
    if placement.name == ANY_CLUSTER:
        return _anywhere(placement, [fits.get(name) or unknown(name) for name in candidates_of(placement)])
    chosen = set(placement.clusters)
    rows = []
    for name in candidates_of(placement):
        fit = fits.get(name) or unknown(name)
        rows.append(ClusterCandidate(name, name in chosen, placement.scores.get(name), _text(name in chosen, fit), fit))
    short = [row for row in rows if row.chosen and row.fit.verdict == "does-not-fit"]
    unsure = [row.cluster for row in rows if row.chosen and row.fit.verdict == "unknown"]
    better = [row.cluster for row in rows if not row.chosen and row.fit.verdict == "fits"]
    verdict: Verdict = "does-not-fit"
    if not chosen:
        summary = "With no cluster chosen, the workload runs nowhere."
    elif short:
        summary = f"{short[0].cluster} is {short[0].text}."
        if short[1:]:
            summary += f" It also falls short on {listed(row.cluster for row in short[1:])}."
    elif unsure:
        verdict = "unknown"
        summary = f"Whether the workload fits {listed(unsure)} is unknown."
    else:
        verdict = "fits"
        summary = "The workload fits every chosen cluster."
    if better and verdict != "fits":
        summary += f" {listed(better)} {'are' if better[1:] else 'is'} not chosen, and all would fit."
    return PlacementFit(placement.namespace, placement.name, summary, verdict, rows)


def _anywhere(placement: PlacementResult, fits: list[ClusterFit]) -> PlacementFit:
    """One cluster that takes the whole workload is enough. Those that need no preemption come first."""
    order = ("fits", "unknown", "does-not-fit")
    fits.sort(key=lambda fit: (order.index(fit.verdict), fit.preempted, -fit.fitting, fit.cluster))
    free = [fit.cluster for fit in fits if fit.verdict == "fits" and not fit.preempted]
    forced = [fit.cluster for fit in fits if fit.verdict == "fits" and fit.preempted]
    unsure = [fit.cluster for fit in fits if fit.verdict == "unknown"]
    sentences = [f"The workload fits {listed(free)}."] if free else []
    if forced:
        sentences.append(f"{'It also' if free else 'The workload'} fits {listed(forced)} by preempting pods.")
    if unsure:
        sentences.append(f"Whether {'it' if sentences else 'the workload'} fits {listed(unsure)} is unknown.")
    summary = " ".join(sentences) or f"The workload fits none of {counted(len(fits), 'cluster')}."
    rows = [ClusterCandidate(fit.cluster, False, None, _outcome(fit), fit) for fit in fits]
    return PlacementFit(placement.namespace, placement.name, summary, fits[0].verdict if fits else "unknown", rows)


def _outcome(fit: ClusterFit, would: str = "") -> str:
    if fit.verdict == "unknown":
        return "whether it fits is unknown"
    if fit.verdict != "fits" and fit.fitting == fit.wanted:
        return "it would not run"
    if not fit.wanted:
        return "it needs no new pod there"
    cost = f" by preempting {counted(fit.preempted, 'pod')}" if fit.preempted else ""
    if fit.verdict == "fits":
        return f"all {would}fit{cost}"
    if fit.wanted == 1:
        return f"it {would or 'does '}not fit"
    share = f"only {fit.fitting}" if fit.fitting else "none"
    return f"{share} of {counted(fit.wanted, 'replica')} {would}fit{cost}"


def _text(chosen: bool, fit: ClusterFit) -> str:
    lead, would = ("chosen", "") if chosen else ("not chosen", "would ")
    if fit.verdict == "unknown":
        return f"{lead}; {_outcome(fit)}"
    return f"{lead}, {'but' if chosen and fit.verdict != 'fits' else 'and'} {_outcome(fit, would)}"


def score_objects(
    fits: Iterable[ClusterFit], resource: str = SCORE_RESOURCE, valid_until: datetime | None = None
) -> list[Obj]:
    """AddOnPlacementScores for a real hub. A cluster whose fit is unknown gets none, which OCM counts as 0."""
    until = show_time(valid_until) if valid_until else ""
    return [
        manifests.score(
            fit.cluster,
            resource,
            {
                "allFit": 100 if fit.verdict == "fits" else -100,
                "percentFitting": 100 * fit.fitting // fit.wanted if fit.wanted else 100 * (fit.verdict == "fits"),
            },
            until,
        )
        for fit in sorted(fits, key=lambda fit: fit.cluster)
        if fit.verdict != "unknown"
    ]
