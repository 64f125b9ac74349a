"""Gangs whose controller makes all their pods again when one is lost: JobSets, and LeaderWorkerSet groups."""

from msgspec.structs import replace

from planner.engine.cluster.owners import Ref, owner_of, replacement
from planner.engine.scheduler.queue import Entry
from planner.engine.simulation.reconciler import Vacancy
from planner.engine.simulation.state import Simulation
from planner.kube.kinds import Obj, dig, with_field
from planner.kube.pods import Pod, shared_shape
from planner.kube.workloads import jobset, leaderworkerset, parts, pod_sets


def restart_job_set(sim: Simulation, vacancy: Vacancy, job_set: Obj, action: str) -> None:
    """`action` is its failure policy's. The new Jobs have no failures, and the set has one restart less."""
    ref = Ref.of(job_set)
    job = owner_of(vacancy.pod)
    owners = sim.families.under(job if job and not action.startswith("RestartJobSet") else ref)
    for obj in filter(None, (owner.find(sim.objects) for owner in owners if owner.kind == "Job")):
        sim.cluster.put(with_field(obj, ("status", "failed"), 0))
    sim.cluster.put(jobset.restarted(job_set, action))
    members = [pod for owner in owners for pod in sim.families.of(owner).pods.values()]
    _make_again(sim, vacancy, members, job_set, jobset.EXCLUSIVE)


def restart_group(sim: Simulation, vacancy: Vacancy) -> bool:
    """Whether the pod was of a LeaderWorkerSet's group that starts again whole."""
    pod = vacancy.pod
    name, index = (pod.labels.get(key) for key in leaderworkerset.GROUP_LABELS)
    if not name or index is None:
        return False
    ref = Ref("LeaderWorkerSet", pod.namespace, name)
    if (workload := ref.find(sim.objects)) is None:
        return False
    owners = (ref, Ref("StatefulSet", pod.namespace, name), Ref("StatefulSet", pod.namespace, f"{name}-{index}"))
    pods = (each for owner in owners for each in sim.families.of(owner).pods.values())
    members = [each for each in pods if each.labels.get(leaderworkerset.GROUP_LABELS[1]) == index]
    if not leaderworkerset.recreates_group(workload, pod.labels, all(map(sim.cluster.node_of, members))):
        return False
    _make_again(sim, vacancy, members, workload, leaderworkerset.EXCLUSIVE)
    return True


def _make_again(sim: Simulation, vacancy: Vacancy, others: list[Pod], workload: Obj, rule: parts.Exclusive) -> None:
    entries = [vacancy.entry, *(_take_along(sim, pod, vacancy.entry) for pod in others)]
    entries.sort(key=lambda entry: (len(entry.pod.name), entry.pod.name))  # a leader, then its followers
    for entry in entries:
        entry.pod = _unpinned(sim, entry.pod, workload, rule)
        sim.create_pod(sim.admission.again(entry))


def _take_along(sim: Simulation, pod: Pod, lost: Entry) -> Entry:
    """Its controller deletes it, so no disruption budget has a say."""
    node = sim.cluster.node_of(pod)
    earlier = sim.remove_pod(pod)
    if earlier and (earlier.origin != "pending" or not node):
        return replace(earlier, pod=replacement(pod), refused=None, over_quota="")
    if not node:
        return Entry(replacement(pod), "pending", lost.workload)
    return Entry(replacement(pod), "displaced", lost.workload, node, preempted_by=lost.preempted_by, blames=lost.blames)


def _unpinned(sim: Simulation, pod: Pod, workload: Obj, rule: parts.Exclusive) -> Pod:
    """With an exclusive topology, a follower was given its leader's domain. It will be given the new leader's."""
    topology = pod.annotations.get(rule.annotation) or dig(workload, "metadata", "annotations", rule.annotation)
    selector = pod.shape.spec.get("nodeSelector") or {}
    if topology not in selector or rule.label not in pod.labels:
        return pod
    if any(dig(each.template, "spec", "nodeSelector", topology) for each in pod_sets(workload, sim.objects)):
        return pod
    spec = pod.shape.spec | {"nodeSelector": {key: value for key, value in selector.items() if key != topology}}
    template = {"metadata": {"labels": dict(pod.labels)}, "spec": spec}
    following = parts.exclusive(template, topology, rule.label, all_namespaces=rule.all_namespaces)
    return pod.replace(shape=shared_shape(following["spec"]))
