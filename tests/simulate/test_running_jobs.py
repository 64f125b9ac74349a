"""Drafts that meet a job which is running."""

from tests.support.build import node, obj, pod_spec
from tests.support.simulation import answer_for, nodes_of, running
from tests.support.workloads import changed, job, live, owned_by, version

NODE, TRAIN = node("a", "4"), job("train", "4")


def test_suspending_a_job_frees_its_room():
    answer = answer_for([NODE, *live(TRAIN, "a")], [job("next", "4"), changed(TRAIN, suspend=True)])
    assert (answer.verdict, answer.removed, nodes_of(answer)) == ("fits", ["default/train-0"], {"next-0": "a"})


def test_a_job_that_the_dump_lacks_keeps_the_pods_that_look_like_its_own():
    snapshot = [NODE, *live(TRAIN, "a")[1:]]
    assert answer_for(snapshot, [TRAIN]).removed == []
    assert answer_for(snapshot, [version(TRAIN, 2)]).removed == ["default/train-0"]


def test_a_changed_cron_job_is_tried_for_its_next_run():
    def cron_job(made):
        return obj(
            "batch/v1", "CronJob", "c", "default", spec={"schedule": "@daily", "jobTemplate": {"spec": made["spec"]}}
        )

    snapshot = [NODE, cron_job(TRAIN), *live(owned_by(job("train", "4"), cron_job(TRAIN)), "a")]
    answer = answer_for(snapshot, [cron_job(version(TRAIN, 2))])
    assert (answer.verdict, answer.removed) == ("fits", [])
    assert answer_for(snapshot, [cron_job(job("train", "5"))]).verdict == "does-not-fit"


def test_a_training_jobs_worker_that_has_succeeded_is_not_made_again():
    def training(workers):
        roles = {"Worker": {"replicas": workers, "template": {"spec": pod_spec()}}}
        return obj("kubeflow.org/v1", "PyTorchJob", "t", "default", spec={"pytorchReplicaSpecs": roles})

    done, busy = (owned_by(running(f"t-worker-{number}", "a"), training(2)) for number in range(2))
    snapshot = [NODE, training(2), done | {"status": {"phase": "Succeeded"}}, busy]
    assert nodes_of(answer_for(snapshot, [training(2)])) == {}
    assert nodes_of(answer_for(snapshot, [training(3)])) == {"t-worker-2": "a"}
