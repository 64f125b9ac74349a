"""Pods that were pending before a change, still are, and have nothing to do with it. They get one line."""

from planner.engine.kueue.results import WorkloadResult
from planner.engine.results import Answer
from planner.render.summary import drafted


def bystanders(answer: Answer) -> set[int]:
    """Their places among the answer's pods."""
    own = {(each.namespace, f"{each.kind}/{each.name}") for each in answer.rollouts}
    own |= {(pod.namespace, pod.workload) for pod in answer.pods if pod.origin == "draft" and pod.workload}
    if answer.pending_only or (answer.workloads and not (own or answer.upgrade or drafted(answer))):
        return set()
    return {
        place
        for place, pod in enumerate(answer.pods)
        if pod.origin == "pending" and not (pod.node or pod.nodes or (pod.namespace, pod.workload) in own)
    }


def jobs_concerned(answer: Answer) -> list[WorkloadResult]:
    """The queued jobs but those that waited before and still do, unless the question is about them."""
    touched = [job for job in answer.workloads if job.drafted or job.evicted or job.pod_sets]
    return touched if touched or drafted(answer) or answer.upgrade else answer.workloads


def explanations_without(answer: Answer, aside: set[int]) -> list[int]:
    """The places of the explanations that are not about those pods alone."""
    theirs = {answer.pods[place].explanation for place in aside}
    theirs -= {pod.explanation for place, pod in enumerate(answer.pods) if place not in aside}
    theirs -= {claim.explanation for claim in answer.claims}
    return [place for place in range(len(answer.explanations)) if place not in theirs]
