"""The form of a question that has none written for it, made from its parameters."""

from collections.abc import Mapping
from typing import Any

from django import forms
from msgspec import inspect

from planner.engine.wording import sentence
from planner.inventory.models import Snapshot
from planner.kube.errors import InputError
from planner.questions import question_named
from planner.questions.inputs import Input
from planner.scenarios.plans import asking, nodes
from planner.web.planning import fields
from planner.web.planning.workload_form import drafted, drafts_of


class ParamsForm(fields.Section):
    """The page is one form, so each field is named QUESTION_PARAMETER."""

    def __init__(self, name: str, snapshot: Snapshot, given: Mapping[str, str], posted: bool) -> None:
        self.name = name
        self.question = question_named(name)
        super().__init__(snapshot, given, posted)

    def prepare(self) -> None:
        for each in self.question.param_inputs:
            self.fields[key := f"{self.name}_{each.name}"] = _field(each)
            if each.offered == "pools":
                self.offer(key, ((pool, pool) for pool in nodes.pools(self.snapshot)))
        if self.question.draft != "none" and self.question.simulates:
            self.fields[key := f"{self.name}_draft"] = forms.ChoiceField(label="Apply first", required=False)
            self.offer(key, [("", "Nothing"), *drafts_of(self.snapshot.cluster_id, self.given.get(key, "")).items()])

    @property
    def about(self) -> str:
        """The command's help, up to where it speaks of exit codes."""
        return " ".join(self.question.help.partition("Exits ")[0].split())

    def plan(self) -> asking.PlannedQuestion:
        given = {key.removeprefix(f"{self.name}_"): value for key, value in self.read().items()}
        source = drafted(given.pop("draft", ""))
        params = {name: value for name, value in given.items() if value not in (None, "")}
        try:
            plan = asking.about(self.snapshot, self.name, params, source.draft if source else "")
            asking.check(self.snapshot, plan)
        except InputError as error:
            key = f"{self.name}_{error.field.removeprefix('params.')}"
            raise self.refuse(key if key in self.fields else None, sentence(error.message)) from None
        return plan


def _field(each: Input) -> forms.Field:
    shared: dict[str, Any] = {"required": each.required, "help_text": each.description}
    match each.type:
        case inspect.BoolType():
            return forms.BooleanField(label=each.title, required=False, help_text=each.description)
        case inspect.IntType():
            return fields.count(each.title, each.default, each.type.ge, each.type.le, **shared)
        case inspect.LiteralType():
            choices = [(value, str(value).capitalize()) for value in each.type.values]
            return forms.ChoiceField(label=each.title, choices=choices, initial=each.default)
        case inspect.DictType():
            return fields.Pairs(each.title, "key=value", required=each.required, help_text=each.description)
        case inspect.StrType() if each.offered == "pools":
            return forms.ChoiceField(label=each.title, required=each.required, help_text=each.description)
        case inspect.StrType():
            return fields.text(each.title, search=each.offered, initial=each.default, **shared)
    raise TypeError(f"no field stands for {each.type}; write the question a form")
