"""Django finds the models here, and so does the rest of the code."""

from planner.scenarios.models.costs import SavedPrices, UsageSample
from planner.scenarios.models.forms import FormValues, Submission
from planner.scenarios.models.runs import SIMULATIONS, Part, Result, Run, RunQuerySet, protect_if_saved
from planner.scenarios.models.scenarios import LOSE, SIMULATE, Scenario
from planner.scenarios.models.shapes import UNCOUNTED, Headroom, Shape
from planner.scenarios.models.watches import FAILED, VerdictChange

__all__ = [
    "FAILED",
    "LOSE",
    "SIMULATE",
    "SIMULATIONS",
    "UNCOUNTED",
    "FormValues",
    "Headroom",
    "Part",
    "Result",
    "Run",
    "RunQuerySet",
    "SavedPrices",
    "Scenario",
    "Shape",
    "Submission",
    "UsageSample",
    "VerdictChange",
    "protect_if_saved",
]
