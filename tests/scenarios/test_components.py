"""The design system's filters, and comparing answers."""

from datetime import timedelta

import pytest
from django.utils import timezone
from django.utils.html import strip_tags

from planner.engine.results import Answer, PodResult
from planner.questions.compare import compare
from planner.web.common import csv_response
from planner.web.templatetags import ui


def test_csv_defuses_formulas_and_file_names():
    response = csv_response('a"\r\nb.csv', ["x"], [["=1+1"], [" @a"], ["-2+3"], [-2], ["plain"]])
    assert response.text.splitlines() == ["x", "'=1+1", "' @a", "'-2+3", "-2", "plain"]
    assert response["Content-Disposition"] == 'attachment; filename="a---b.csv"'


@pytest.mark.parametrize(
    ("seconds", "says"), [(5, "just now"), (61, "1 minute ago"), (2 * 86400 + 9, "2 days ago"), (-7300, "in 2 hours")]
)
def test_ages(seconds, says):
    assert ui.age(timezone.now() - timedelta(seconds=seconds)) == says


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        ((3500, 8000, "cpu"), "3.5 of 8 CPUs"),
        ((2**29, 80 * 2**30, "memory"), "512 MiB of 80 GiB"),
        ((2, 8, "", 3), "2 +3 of 8"),
        ((0, 0), "–"),
    ],
)
def test_usage_bars(arguments, says):
    assert strip_tags(ui.usage_bar(*arguments)) == says


def answer(**outcomes):
    pods = [PodResult("ns", name, status, node, "", [], [], "draft") for name, (status, node) in outcomes.items()]
    return Answer(summary="", verdict="fits", kube_version="1.34", pods=pods)


def test_comparing_names_each_change_worst_first():
    on_a, on_b = ("scheduled", "a"), ("scheduled", "b")
    first = answer(same=on_a, moves=on_a, refused=on_a, unsure=on_a, gains=("unschedulable", None), goes=on_b)
    second = answer(same=on_a, moves=on_b, refused=("rejected", "a"), unsure=("unknown", None), gains=on_b)
    found = compare(first, second)
    assert [(each.name, each.change) for each in found.differences] == [
        ("refused", "lost"),
        ("gains", "gained"),
        ("unsure", "other-status"),
        ("moves", "moved"),
        ("goes", "only-first"),
    ]
    assert (found.same, found.summary) == (1, "The first run places 5 pods; the second run places 3.")
    assert [(load.node, load.first, load.second) for load in found.nodes] == [("a", 4, 1), ("b", 1, 2)]


def test_backticks_become_code_and_the_rest_stays_text():
    assert ui.with_code("<b>: run `a <i>`") == "&lt;b&gt;: run <code>a &lt;i&gt;</code>"
