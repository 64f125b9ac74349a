"""A simulation's answer as text for a terminal."""

from collections.abc import Iterator, Sequence

from planner.engine.dra.results import ClaimExplanation
from planner.engine.results import Answer, ClaimResult, Explanation, Options, PodResult
from planner.engine.wording import counted, listed
from planner.kube.quantity import spoken
from planner.kube.topology.cpulist import format_cpu_list
from planner.render.bystanders import bystanders, explanations_without, jobs_concerned
from planner.render.placements_text import placements_text
from planner.render.queues_text import jobs_text
from planner.render.text import MOST_ROWS, note_lines, shortened, table
from planner.render.timelines import timelines_text

_MOST_EXPLANATIONS = 12


def answer_text(answer: Answer, options: Options) -> str:
    sections = [answer.summary, *filter(None, timelines_text(answer))]
    if answer.placements or answer.impact:
        sections.append(placements_text(answer.placements, answer.impact, options.explain))
    sections += jobs_text(jobs_concerned(answer))
    aside = bystanders(answer)
    if pods := [pod for place, pod in enumerate(answer.pods) if place not in aside]:
        sections.append(_rows("pod", pods))
    if answer.claims:
        sections.append(_rows("claim", answer.claims))
    examples = {pod.explanation: pod for pod in reversed(pods)}
    shown = [i for i in explanations_without(answer, aside) if not answer.explanations[i].queued]
    told = _one_of_each_cause(answer, shown) if len(shown) > _MOST_EXPLANATIONS else shown
    sections += [explanation_text(answer.explanations[i], examples.get(i)) for i in told]
    if left := sum(answer.explanations[i].pods for i in {*shown} - {*told}):
        sections.append(f"And {counted(left, 'more pod')}; --explain-pod explains any one, and -o json all.")
    sections += [f"{blocked.kind} {blocked.budget}: {blocked.message}" for blocked in answer.blocked_evictions]
    sections += [_verdicts(pod) for pod in answer.pods if pod.nodes]
    if answer.assumptions:
        sections.append(note_lines(answer.assumptions))
    return "\n\n".join(sections)


def _one_of_each_cause(answer: Answer, shown: list[int]) -> list[int]:
    """Also those of the pods that were asked about."""
    firsts = {answer.explanations[i].cause: i for i in reversed(shown)}
    asked = {pod.explanation for pod in answer.pods if pod.nodes}
    chosen = {*sorted(firsts.values())[:_MOST_EXPLANATIONS], *asked}
    return [i for i in shown if i in chosen]


def _rows(noun: str, results: Sequence[PodResult | ClaimResult]) -> str:
    """Where not all are shown, those that fail come first, and then those that preempt."""
    if len(results) > MOST_ROWS:
        results = sorted(results, key=lambda each: (each.status == "scheduled", not getattr(each, "preempted", None)))
    return shortened([noun, "status", "node", "gets"], [[*_row(each)] for each in results], "json")


def _row(result: PodResult | ClaimResult) -> list[str]:
    gets = [device.device for device in result.devices]
    if isinstance(result, PodResult) and result.status == "scheduled":
        if not result.devices:
            gets += [f"{count} x {name}" for name, count in result.resources.items()]
        grants = result.admission.containers.values() if result.admission else ()
        if cpus := [cpu for grant in grants for cpu in grant.cpus]:
            gets.append(f"CPUs {format_cpu_list(cpus)}")
        if result.preempted:
            gets.append(f"preempts {listed(result.preempted)}")
        if result.previous_node:
            gets.append(f"moved from {result.previous_node}")
    return [f"{result.namespace}/{result.name}", result.status, result.node or "-", ", ".join(gets)]


def explanation_text(found: Explanation | None, pod: PodResult | None = None) -> str:
    return "\n".join(_explanation_lines(found, pod)) if found else ""


def _explanation_lines(found: Explanation, pod: PodResult | None) -> Iterator[str]:
    others = f" and {counted(found.pods - 1, 'other')} like it" if found.pods > 1 else ""
    yield f"Why not {found.example.replace('/claim/', '/')}{others}:"  # a lone claim is tried by a stand-in pod
    yield f"  {found.summary}"
    for reason in found.reasons:
        yield f"  {counted(reason.count, 'node')}: {reason.reason}" + (f". {reason.detail}" if reason.detail else "")
    if found.claims:
        yield from _claims(found.claims)
    if pod and pod.admission:
        for need in pod.admission.zones:
            free = ", ".join(f"zone {zone} has {spoken(need.resource, count)}" for zone, count in need.free.items())
            yield f"  {need.resource}: needs {spoken(need.resource, need.needed)}; {free}"
    for miss in found.near_misses:
        yield f"  Nearest, {miss.node}: {' '.join(miss.lacks)}"
    for suggestion in found.suggestions:
        yield f"  {'Checked' if suggestion.checked else 'For one pod'}: {suggestion.text}"
    if found.unblocked_by:
        yield f"  The scheduler tries again when {', or '.join(found.unblocked_by)}."


def _claims(claims: ClaimExplanation) -> Iterator[str]:
    for funnel in claims.funnels:
        steps = " > ".join(f"{step.devices:,} {step.label}" for step in funnel.steps)
        yield f"  Request {funnel.request or funnel.claim} wants {funnel.wanted or 'all'}: {steps}"
    for problem in claims.constraints:
        if problem.message not in claims.summary:
            yield f"  {problem.message}"
    if holders := list(dict.fromkeys(f"{h.namespace}/{name}" for h in claims.holders for name in h.pods or [h.claim])):
        yield f"  Devices that would do are held by {listed(holders, 5)}."
    yield from (f"  {note}" for note in claims.notes)


def _verdicts(pod: PodResult) -> str:
    verdicts = pod.nodes or {}
    rows = [
        [name, verdict.score, " ".join(f"{plugin}={score}" for plugin, score in (verdict.scores or {}).items())]
        if verdict.fits
        else [name, "-", f"{verdict.plugin}: {'; '.join(verdict.reasons)}"]
        for name, verdict in sorted(verdicts.items(), key=lambda item: -(item[1].score or 0))
    ]
    return f"Nodes for {pod.namespace}/{pod.name}:\n" + table(["node", "score", "detail"], rows)
