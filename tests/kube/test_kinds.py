"""What derives from a kind's record."""

from planner.kube.kinds import kind_key, known_kind
from planner.kube.objects import ObjectSet
from tests.support import build, derived


def test_the_shipped_role_and_dump_command_list_every_kind():
    for path, text in derived.current_texts().items():
        assert path.read_text() == text, "run `python -m tests.support.derived`"


def test_a_namesake_that_is_not_read_never_passes_for_the_built_in_kind():
    other = build.obj("example.com/v1", "Deployment", "web")
    assert (known_kind(other), kind_key(other)) == (None, "Deployment.example.com")
    assert ObjectSet([other]).of("Deployment") == []


def test_a_field_that_no_record_names_is_dropped():
    deployment = build.workload("web", 1)
    deployment["spec"]["futureToken"] = deployment["spec"]["template"]["spec"]["futureToken"] = "hunter2"
    (stored,) = ObjectSet([deployment])
    assert "hunter2" not in str(stored) and stored["spec"]["replicas"] == 1
