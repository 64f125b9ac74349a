"""The Plan page: its forms, and the run that they start."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.urls import reverse

from planner.accounts.models import User
from planner.engine.wording import sentence
from planner.inventory.models import Snapshot
from planner.jobs.models import State
from planner.kube.kinds import Obj
from planner.questions import every_question
from planner.questions.record import Card
from planner.scenarios import comparing, shapes
from planner.scenarios.credentials import storable_draft
from planner.scenarios.models import SIMULATE, FormValues, Run, Shape
from planner.scenarios.plans import asking, nodes
from planner.scenarios.replays import REPLAY
from planner.web.planning.forecast_form import ForecastForm, growth_values
from planner.web.planning.loss_form import LossForm
from planner.web.planning.params_form import ParamsForm
from planner.web.planning.pod_form import PodForm
from planner.web.planning.question_forms import PlacementSection, SweepForm
from planner.web.planning.replay_form import ReplayForm
from planner.web.planning.size_form import HardwareForm, SizeForm
from planner.web.planning.workload_form import WorkloadForm


class Listing(NamedTuple):
    title: str
    card: Card


CHOICES = {SIMULATE: Listing("Does this change fit?", Card(0, "A rollout or a pod, in detail", "play", "Simulate it"))}
CHOICES |= {name: Listing(each.title, each.card) for name, each in every_question().items() if each.card}
CHOICES[asking.BETTER] = Listing("Which is better?", Card(0, "Spreading or packing", "git-compare", "Compare the two"))
_OF_A_WORKLOAD = (SIMULATE, "fit", "domains", "size")
_WRITTEN_FORMS = (*_OF_A_WORKLOAD, REPLAY, "forecast", "lose", "sweep", "waste", asking.BETTER)
# The fields that are not named QUESTION_PARAMETER.
_FIELDS = {
    ("domains", "label"): "label",
    ("forecast", "growth"): "forecast_groups",
    ("replay", "history"): "replay_days",
    ("size", "autoscaler"): "autoscaler",
}


def values_of(run: Run) -> dict[str, str]:
    """What the page held when this was asked, here or in an earlier run of the same. Else as much as the run says."""
    same = FormValues.objects.filter(run__scenario=run.scenario_id, run__draft=run.draft, run__question=run.question)
    for found in same.filter(run__lte=run.pk).select_related("run").order_by("-run")[:10]:
        if (found.run.params, found.run.options) == (run.params, run.options):
            return found.values
    params = run.params
    values = {"question": run.question, "source": "scenario" if run.draft.strip() else "none"}
    values |= {"scenario": f"run:{run.pk}", "copies": str(params.get("wanted", 1))}
    values |= {
        "within": run.options.get("within", ""),
        "topology_aware": "on" if "topology_aware" in run.options else "",
    }
    values |= {f"{run.question}_{name}": str(value) for name, value in params.items() if isinstance(value, str | int)}
    values[f"{run.question}_draft"] = f"run:{run.pk}" if run.draft.strip() else ""
    if run.question == "sweep":
        values |= {"each": "label" if params["label"] else "node", "sweep_label": params["label"]}
        values |= {"mode": params["mode"], "sweep_pool": params.get("pool", "")}
    elif run.question == "domains":
        values["label"] = params["label"]
    elif run.question == "size":
        values |= {name: "on" if params.get(name) else "" for name in ("autoscaler", "preempt", "as_written")}
    elif run.question == "forecast":
        return values | growth_values(params["growth"])
    for candidate in params.get("candidates", ()):
        if candidate["like"]:
            values |= {f"copy.{candidate['like']}": "on", f"price.{candidate['like']}": str(candidate["price"] or "")}
    return values


def is_mistyped(run: Run) -> bool:
    """Whether it failed on a field of its form. Only a worker, which loads the snapshot, can check some."""
    return bool(run.wrong_param) and run.question in CHOICES and run.state == State.FAILED and not run.automatic


class PlanPage:
    """`ask` and `save_shape` raise InputError, or fields.Invalid when the forms hold the errors."""

    def __init__(self, snapshot: Snapshot, given: Mapping[str, str], posted: bool, uploads: Mapping[str, Any]) -> None:
        self.snapshot = snapshot
        asked = given.get("question", "")
        self.question = asked if asked in CHOICES else "fit"
        made = (snapshot, given, posted)
        self.workload = WorkloadForm(*made)
        self.pod = PodForm(*made)
        self.placement = PlacementSection(*made)
        self.size = SizeForm(*made)
        self.hardware = HardwareForm(*made)
        self.loss = LossForm(*made)
        self.sweep = SweepForm(*made)
        self.forecast = ForecastForm(*made)
        self.replay = ReplayForm(*made, uploads)
        self.derived = {name: ParamsForm(name, *made) for name in CHOICES if name not in _WRITTEN_FORMS}
        written = (self.workload, self.pod, self.placement, self.size, self.hardware, self.loss, self.sweep)
        self.sections = (*written, self.replay, self.forecast, *self.derived.values())

    def mark_mistake(self, run: Run) -> str:
        """Show why a mistyped run failed, beside its field. Gives the message if there is no such field."""
        assert run.job
        param = re.split(r"[.\[]", run.wrong_param)[0]
        message = sentence(run.job.error.partition(f"{run.wrong_param}: ")[2] or run.job.error)
        if run.question == "lose":
            name = self.loss.subject_field
        elif param in run.params:
            name = _FIELDS.get((run.question, param), f"{run.question}_{param}")
        else:
            name = (self.workload.source_field or "") if run.question in _OF_A_WORKLOAD else ""
            message = run.job.error
        if section := next((each for each in self.sections if name in each.fields), None):
            section.mark(name, message)
        return "" if section else message

    @transaction.atomic
    def ask(self, user: User) -> str:
        """Start the run, and give the address of its answer."""
        plan, options = self._plan()
        if self.question == asking.BETTER:
            if not user.can("planner"):
                raise PermissionDenied("A comparison is saved, which needs the planner role.")
            with self.workload.blaming(None):
                runs = comparing.start_strategies(asking.scenario_for(self.snapshot, plan, user), user)
            return reverse("run-compare", args=[run.pk for run in runs])
        run = asking.start(self.snapshot, plan, user, options, save=user.can("planner"))
        values = {name: value.replace("\0", "") for form in self.sections for name, value in form.values.items()}
        values["draft"] = storable_draft(values["draft"]) if values["source"] == "yaml" else ""
        FormValues.objects.create(run=run, values=values | {"question": self.question})
        return self.replay.after(run, user) if self.question == REPLAY else run.get_absolute_url()

    def _plan(self) -> tuple[asking.PlannedQuestion, Obj]:
        if self.question in self.derived:
            return self.derived[self.question].plan(), {}
        match self.question:
            case "replay":
                return self.replay.plan(), {}
            case "lose":
                return self.loss.plan(), {}
            case "forecast":
                return self.forecast.plan(), {}
            case "sweep":
                return self.sweep.plan(), {}
            case "waste":
                return asking.about(self.snapshot, self.question, {}), {}
        nothing = self.workload.values["source"] == "none"
        text = self.workload.text(self.pod, *[] if nothing else ["copies"])
        if nothing and self.question == "fit":
            raise self.workload.refuse(None, "Choose a workload to count.")
        params, options = ({}, {}) if self.question == "better" else self.placement.params_and_options(self.question)
        if self.question == "size":
            params |= self.size.params(self.hardware)
        copies = 1 if nothing else self.workload.cleaned_data["copies"]
        whole = bool(options.get("within"))
        if whole:
            with self.placement.blaming("within"):  # a node to buy may bring the label too
                nodes.check_domain_label(self.snapshot, options["within"], f"{text} {params}")
        with self.workload.blaming(self.workload.source_field):
            return asking.about_workload(self.snapshot, self.question, text, copies, params, whole), options

    def save_shape(self, user: User) -> Shape:
        text = self.workload.text(self.pod, "shape_name")
        with self.workload.blaming("shape_name"):
            return shapes.save_shape(self.snapshot.cluster, self.workload.cleaned_data["shape_name"], text, user)
