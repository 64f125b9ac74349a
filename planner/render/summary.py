"""The answer in a few sentences."""

from collections import Counter

from planner.engine.results import Answer, ClaimResult, PodResult
from planner.engine.wording import agreeing, counted, listed, plural, sentence
from planner.render.queued_answer import backlog_sentences, queue_sentences

_Result = PodResult | ClaimResult


def drafted(answer: Answer) -> list[_Result]:
    """What the draft asks for or displaces. A preempted pod's fate is reported, but is not the question."""
    return [*(pod for pod in answer.pods if pod.origin != "pending" and not pod.preempted_by), *answer.claims]


def summarize(answer: Answer) -> str:
    groups: list[tuple[str, tuple[str, str], list[_Result]]] = [
        ("pod", ("fit", "fits"), [pod for pod in answer.pods if pod.origin == "draft"]),
        ("claim", ("fit", "fits"), list(answer.claims)),
        ("displaced pod", ("find a node", "finds a node"), [p for p in drafted(answer) if _is(p, "displaced")]),
    ]
    sentences = [*(_upgrade(answer) or _blocked(answer)), *_rollouts(answer), *queue_sentences(answer.workloads)]
    groups = [(noun, verbs, [each for each in results if not _queued(answer, each)]) for noun, verbs, results in groups]
    sentences += [_tell(answer, noun, verbs, results) for noun, verbs, results in groups if results]
    if stuck := [pod for pod in answer.pods if pod.stuck]:
        which = stuck[0].name + (f" and {counted(len(stuck) - 1, 'other pod')}" if stuck[1:] else "")
        sentences.append(f"But {which} would never start: {stuck[0].stuck}.")
    if victims := sum(len(pod.preempted) for pod in answer.pods):
        lost = sum(bool(pod.preempted_by) and pod.status != "scheduled" for pod in answer.pods)
        fate = f", and {lost:,} of those would find no other node" if lost else ""
        sentences.append(f"{counted(victims, 'running pod')} would be preempted{fate}.")
    if answer.interrupted:
        jobs = [job.name for job in answer.interrupted]
        sentences.append(f"The {'jobs' if jobs[1:] else 'job'} {listed(jobs)} would be interrupted.")
    started = {(job.namespace, f"{job.kind}/{job.name}") for job in answer.workloads}
    backlog = (pod for pod in answer.pods if pod.origin == "pending" and (pod.namespace, pod.workload) not in started)
    pending: list[_Result] = [pod for pod in backlog if not _queued(answer, pod)]
    if not answer.pending_only and any(pod.status != "scheduled" for pod in pending):
        sentences.append(_backlog(pending))
    elif pending:
        told = _tell(answer, "pending pod", ("fit", "fits"), pending)
        sentences = [told, *sentences] if answer.pending_only else [*sentences, told]
    if not sentences and answer.removed:
        sentences.append(f"{counted(len(answer.removed), 'running pod')} would end, and nothing needs a node.")
    return " ".join([*sentences, *backlog_sentences(answer.workloads)])


def _backlog(pending: list[_Result]) -> str:
    """Beside a change, their causes are not the question."""
    pods = f"{counted(len(pending), 'pod')} that {agreeing('were', len(pending))} already pending"
    if placed := sum(pod.status == "scheduled" for pod in pending):
        return f"Of {pods}, {placed:,} {agreeing('fit', placed)}."
    fate = "do not fit" if all(pod.status == "unschedulable" for pod in pending) else "wait"
    return f"{pods} still {agreeing(fate, len(pending))}."


def _upgrade(answer: Answer) -> list[str]:
    if not (upgrade := answer.upgrade):
        return []
    done = counted(len(upgrade.upgraded), "node")
    if upgrade.blocked_at:
        after = f", after {done}," if upgrade.upgraded else ""
        return [f"The upgrade is blocked at {upgrade.blocked_at}{after} by {upgrade.why}"]
    stranded = sum(_is(pod, "displaced") and pod.status not in ("scheduled", "unknown") for pod in drafted(answer))
    but = f", but strands {counted(stranded, 'pod')}" if stranded else ""
    return [f"The upgrade of {done} completes, in {counted(len(upgrade.waves), 'wave')}{but}."]


def _blocked(answer: Answer) -> list[str]:
    if not answer.blocked_evictions:
        return []
    kind = answer.blocked_evictions[0].kind
    names = [blocked.budget for blocked in answer.blocked_evictions if blocked.kind == kind]
    if len(names) > 2:
        return [f"The drain is blocked by {counted(len(names), kind)}, such as {names[0]}."]
    return [f"The drain is blocked by the {plural(kind, len(names))} {listed(names)}."]


def _rollouts(answer: Answer) -> list[str]:
    """Only those that replace pods: for the others, the pods' own sentence says it all."""
    rolling = [each for each in answer.rollouts if each.timeline[0].old]
    if stuck := [each for each in rolling if each.status == "stuck"]:
        first = stuck[0]
        others = (
            f" So {agreeing('are', len(stuck) - 1)} {listed(each.name for each in stuck[1:])}." if stuck[1:] else ""
        )
        return [f"The rollout of {first.name} is stuck at {first.updated:,} of {first.wanted:,}.{others}"]
    names = [each.name for each in rolling if each.old < each.timeline[0].old]
    return (
        [f"The {'rollouts' if names[1:] else 'rollout'} of {listed(names)} {agreeing('complete', len(names))}."]
        if names
        else []
    )


def _queued(answer: Answer, result: _Result) -> bool:
    """Its job's sentence speaks for it."""
    return result.explanation is not None and bool(answer.explanations[result.explanation].queued)


def _is(result: _Result, origin: str) -> bool:
    return isinstance(result, PodResult) and result.origin == origin


def _tell(answer: Answer, noun: str, verbs: tuple[str, str], results: list[_Result]) -> str:
    total = len(results)
    placed = [result for result in results if result.status == "scheduled"]
    causes = Counter(
        answer.explanations[result.explanation].cause for result in results if result.explanation is not None
    )
    nodes = {result.node for result in placed}
    if total == 1:
        name = f"the {noun} {results[0].name}"
        if placed:
            return sentence(f"{name} {verbs[1]}{':' if verbs[0] != 'fit' else ' on'} {results[0].node}")
        return sentence(f"{name} {agreeing(next(iter(causes), 'do not fit'), 1)}")
    if len(placed) == total:
        count = "Both" if total == 2 else f"All {total:,}"
        return f"{count} {noun}s {verbs[0]}" + (f", on {counted(len(nodes), 'node')}." if verbs[0] == "fit" else ".")
    if not placed and len(causes) == 1:
        return sentence(f"{'both' if total == 2 else f'all {total:,}'} {noun}s {next(iter(causes))}")
    shown = [f"{count:,} {agreeing(cause, count)}" for cause, count in causes.most_common(2)]
    if rest := causes.total() - sum(count for _, count in causes.most_common(2)):
        shown.append(f"{rest:,} {agreeing('fail for other reasons', rest)}")
    opening = f"{len(placed):,} of {total:,}" if placed else f"None of the {total:,}"
    return f"{opening} {noun}s {verbs[len(placed) <= 1]}; {'; '.join(shown)}."
