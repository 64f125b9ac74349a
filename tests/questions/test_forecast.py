"""Forecasts, and the cost of nodes."""

from datetime import date
from decimal import Decimal

import pytest

from planner.engine.money import PriceList
from planner.kube.errors import InputError
from planner.kube.typed import convert
from tests.questions.hardware import CLASSES, PAIR, PLUGIN_GPU, USES_PAIR, asked, dra_node, plugin_node
from tests.support.build import ZONE, changes, node, pod, workload
from tests.support.simulation import answer_for, running

TYPE, SPOT = "node.kubernetes.io/instance-type", {"karpenter.sh/capacity-type": "spot"}
NOW = {"now": "2026-01-31T00:00:00Z"}


def prices(*entries, period="hour"):
    return convert({"currency": "USD", "period": period, "prices": list(entries)}, PriceList)


def serving(name, count, on="a", **more):
    return [running(f"{name}-{on}-{i}", on, f"ReplicaSet/{name}", **more) for i in range(count)]


def forecast(cluster, percent=100, options=NOW, draft=(), **params):
    return asked("forecast", cluster, draft, options, **{"growth": [{"percent": percent}], "periods": 3} | params)


def added(answer):
    return [period.added for period in answer.periods]


FULL = [plugin_node("a", 8, cpu="64", labels={"pool": "gpu"}), *serving("serve", 8, extra={PLUGIN_GPU: 1})]


def test_doubling_with_dates_and_money():
    answer = forecast(FULL, options=NOW | {"prices": prices({"pool": "gpu", "price": 10.98})}, lead_time=100)
    assert (added(answer), [each.gpus_wanted for each in answer.periods]) == ([1, 2, 4], [16, 32, 64])
    first = answer.periods[0]
    assert (first.date, first.order_by, first.late) == (date(2026, 4, 30), date(2026, 1, 20), True)
    # 1, 3 and then 7 nodes, each for 2,190 hours.
    assert (answer.bill.total, answer.spend) == (Decimal("76.86"), Decimal("264508.20"))
    header, rows = answer.table()
    assert (header[-2:], rows[-1][5:]) == (
        ["cost (USD an hour)", "spend (USD)"],
        [7, 56, "", answer.bill.total, answer.spend],
    )
    assert str([header, rows]).isascii()


def test_growth_compounds_on_the_exact_figure():
    cluster = [node("a", "10"), *serving("web", 10)]
    assert [each.pods for each in forecast(cluster, 10).periods] == [11, 13, 14]


def test_many_small_workloads_can_be_rounded_evenly():
    cluster = [node("a", "50"), *(each for i in range(40) for each in serving(f"app{i}", 1, memory="1Mi"))]
    up, even = (forecast(cluster, 10, periods=1, rounding=way) for way in ("up", "even"))
    assert (up.periods[0].pods, even.periods[0].pods, even.warnings) == (80, 44, [])
    assert "want 80 pods, where the rate alone gives 44" in up.warnings[0]


def test_each_team_grows_at_its_own_rate_and_one_that_shrinks_gives_room_back():
    cluster = [node("a"), *serving("x", 4, namespace="one"), *serving("y", 4, namespace="two")]
    growth = [{"group": "one", "percent": 50}, {"group": "two", "percent": -50}]
    assert added(forecast(cluster, growth=growth, periods=2)) == [0, 1]
    with pytest.raises(InputError, match="no workload is in three; by namespace the groups are one and two"):
        forecast(cluster, growth=[{"group": "three", "percent": 5}])


def test_copies_get_devices_of_their_own_and_daemon_sets_do_not_grow():
    cluster = [*CLASSES, *dra_node("a", "xy", "xy"), running("agent", "a", "DaemonSet/agent")]
    assert added(forecast(cluster, draft=[PAIR, workload("job", 2, resourceClaims=USES_PAIR)])) == [1, 2, 4]


def test_headroom():
    assert added(forecast(FULL, headroom=50)) == [2, 3, 6]


def test_a_loss_to_survive():
    assert added(forecast(FULL, survive="node")) == [2, 2, 4]
    zoned = [node(zone, labels={"pool": "cpu", ZONE: zone}) for zone in "ab"] + serving("web", 8)
    assert added(forecast(zoned, survive="zone")) == [2, 4, 8]
    lopsided = forecast(zoned, survive="zone", candidates=[{"like": "a"}], periods=1)
    assert (lopsided.verdict, lopsided.periods[0].shortfalls) == (
        "does-not-fit",
        ["Losing the zone a strands 8 pods, whatever is added."],
    )


def test_by_default_the_least_hardware_is_added():
    cluster = [
        *FULL,
        node("c", labels={"pool": "cpu"}),
        running("hog", "a", "DaemonSet/hog", cpu="56", nodeSelector={"x": "y"}),
    ]
    answer = forecast(
        [*cluster, *serving("web", 8, "c", namespace="shop")], growth=[{"group": "shop", "percent": 100}], periods=1
    )
    assert [(order.pool, order.count) for order in answer.periods[0].add] == [("cpu", 1)]


def test_what_no_node_would_help():
    answer = forecast([*FULL, node("c")], candidates=[{"like": "c"}])
    assert answer.verdict == "does-not-fit"
    assert answer.periods[0].shortfalls[0].startswith("8 new pods of default/ReplicaSet/serve find no node")
    stuck = forecast([*FULL, pod("lost", nodeSelector={ZONE: "mars"})])
    assert (stuck.verdict, added(stuck), len(stuck.warnings)) == ("fits", [1, 2, 4], 1)


def test_what_cannot_be_asked():
    with pytest.raises(InputError, match="only a server has"):
        forecast(FULL, None)
    with pytest.raises(InputError, match="more than the limit"):
        forecast(FULL, 1000, periods=36)


def test_added_and_removed_nodes_are_billed_by_their_most_exact_price():
    cluster = [
        node("a", labels={TYPE: "m", "pool": "web"}),
        node("b", labels={TYPE: "m", "pool": "web"} | SPOT),
        node("c"),
    ]
    listed = prices({"instance_type": "m", "price": 10.98}, {"pool": "web", "capacity_type": "spot", "price": "0.0416"})
    answer = answer_for(
        cluster, [changes({"addNodes": {"like": "a", "count": 2}}, {"removeNodes": {"nodes": ["b"]}})], prices=listed
    )
    assert [str(line.total) for line in answer.bill.lines] == ["21.96", "-0.04"]
    assert answer.summary.endswith("That costs 21.92 USD an hour.")
    unpriced = answer_for(cluster, [changes({"removeNodes": {"nodes": ["a", "c"]}})], prices=listed)
    assert unpriced.summary.endswith(
        "That saves 10.98 USD an hour, not counting default, for which the list has no price."
    )
    assert not answer_for(cluster, [pod("p")], prices=listed).bill


def test_size_takes_its_prices_from_the_list():
    cluster = [
        node("big", "32", labels={"pool": "big"}, unschedulable=True),
        node("small", labels={"pool": "small"}, unschedulable=True),
    ]
    options = {"prices": prices({"pool": "big", "price": 99}, {"pool": "small", "price": 10.98}, period="month")}
    answer = asked(
        "size", cluster, [workload("w", 2, cpu="8")], options, candidates=[{"like": "big"}, {"like": "small"}]
    )
    assert answer.summary.startswith("Add 2 nodes like small, for 21.96 USD a month.")


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ([{"price": 1}], "give an instance_type"),
        ([{"pool": "a", "price": "NaN"}], "a price is a number"),
        ([{"pool": "a", "price": 1}, {"pool": "a", "price": 2}], "a has two prices"),
    ],
)
def test_a_bad_price_list(entries, message):
    with pytest.raises(InputError, match=message):
        prices(*entries)


def test_a_pending_pod_that_no_node_would_help_is_set_aside_and_growth_that_fails_is_said_first():
    pinned = {"extra": {PLUGIN_GPU: 8}, "nodeSelector": {"kubernetes.io/hostname": "a"}}
    cluster = [FULL[0], *serving("train", 1, **pinned), *serving("train", 1, on="", **pinned)]
    steady = forecast(cluster, 0)
    assert (steady.verdict, steady.warnings) == (
        "fits",
        ["No number of these nodes would help 1 pending pod of default/ReplicaSet/train."],
    )
    growing = forecast([*cluster, *serving("web", 1, cpu="40")])
    assert growing.verdict == "does-not-fit"
    assert growing.summary.split(". ")[1].startswith("By 30 April 2026: 2 new pods of default/ReplicaSet/train")
