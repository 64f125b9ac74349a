"""Upgrading a pool, and how rollouts and upgrades are shown, on nodes that hold two pods each."""

import pytest
import yaml
from click.testing import CliRunner

from planner.cli.questions import command_for
from planner.kube.errors import InputError
from planner.questions.upgrade import _least
from tests.questions.hardware import PLUGIN_GPU, asked
from tests.questions.upgradable import CLUSTER, NEW_VERSION, STUCK


@pytest.fixture
def stowplan(tmp_path):
    def run(line, *draft):
        (tmp_path / "s.yaml").write_text(yaml.safe_dump_all(CLUSTER))
        name, *arguments = line.split()
        arguments += ["-s", str(tmp_path / "s.yaml"), *(["-f", "-"] if draft else [])]
        done = CliRunner().invoke(command_for(name), arguments, yaml.safe_dump_all(draft), catch_exceptions=False)
        return done.exit_code, done.stdout

    return run


def test_where_it_blocks_what_it_interrupts_and_the_surge_that_it_needs():
    answer = asked("upgrade", CLUSTER, pool="gpu")
    upgrade = answer.upgrade
    assert (answer.verdict, upgrade.upgraded, upgrade.blocked_at, upgrade.nodes) == ("does-not-fit", ["a"], "b", 3)
    assert "PodDisruptionBudget default/web" in upgrade.why
    assert [job.name for job in answer.interrupted] == ["train"]
    assert upgrade.least_surge == 1
    (pace,) = upgrade.paces
    again = asked("upgrade", CLUSTER, pool="gpu", max_surge=pace.max_surge, max_unavailable=pace.max_unavailable)
    assert (again.verdict, again.upgrade.upgraded, again.upgrade.paces) == ("fits", ["a", "b", "c"], [])


def test_no_surge_gets_past_a_budget_that_allows_nothing():
    budget = next(obj for obj in CLUSTER if obj["kind"] == "PodDisruptionBudget")
    answer = asked("upgrade", CLUSTER, [budget | {"spec": budget["spec"] | {"maxUnavailable": 0}}], pool="gpu")
    assert answer.upgrade.least_surge is None and answer.summary.endswith("No surge would let it complete.")


@pytest.mark.parametrize("needed", [0, 1, 4, 5, 37, 100])
def test_the_least_surge_takes_few_trials(needed):
    tried = set()
    assert _least(lambda surge: tried.add(surge) or surge >= needed, 100) == needed and len(tried) <= 13


@pytest.mark.parametrize(
    ("params", "message"),
    [({"pool": "cpu"}, "no pool cpu; the snapshot has gpu"), ({"pool": "gpu", "max_unavailable": 0}, "with no surge")],
)
def test_what_cannot_be_asked(params, message):
    with pytest.raises(InputError, match=message):
        asked("upgrade", CLUSTER, **params)


def test_the_command_lists_the_waves(stowplan):
    code, text = stowplan("upgrade --pool gpu")
    assert code == 1 and "Checked: It completes with a surge of 1 node." in text and "default/Job/train" in text
    code, table = stowplan("upgrade --pool gpu --max-surge 1 -o csv")
    assert code == 0 and table.splitlines()[1] == "1,a,a-new-1,1,0,default/train,"
    assert stowplan("upgrade --pool gpu --max-surge 1 --strict")[0] == 1


def test_a_stuck_rollout_in_a_terminal_and_in_a_comment(stowplan):
    code, text = stowplan("simulate", STUCK)
    assert code == 1 and "Rollout of default/Deployment/web: stuck, 0 of 4 updated, with 4 old\n  old      4 4" in text
    assert "  Checked: maxUnavailable: 1 completes." in text
    assert "1 pod that was already pending" in text and "bystander" not in text
    comment = stowplan("simulate -o markdown", STUCK)[1]
    assert "| default/Deployment/web | rollout stuck |" in comment and "bystander" not in comment


def test_a_comment_gives_the_difference_in_gpus(stowplan):
    code, comment = stowplan("simulate -o markdown", NEW_VERSION | {"spec": NEW_VERSION["spec"] | {"replicas": 1}})
    assert code == 0 and f"GPUs held: 5 before, 2 after (-3 {PLUGIN_GPU})." in comment


@pytest.mark.parametrize(
    ("pool", "said"), [("gpu", "price falls by 12.00 USD an hour."), ("other", "What that costs is unknown")]
)
def test_a_comment_gives_the_cost_of_that_difference(stowplan, tmp_path, pool, said):
    (tmp_path / "prices.yaml").write_text(yaml.safe_dump({"currency": "USD", "prices": [{"pool": pool, "price": 8}]}))
    smaller = NEW_VERSION | {"spec": NEW_VERSION["spec"] | {"replicas": 1}}
    assert said in stowplan(f"simulate -o markdown --prices {tmp_path}/prices.yaml", smaller)[1]
