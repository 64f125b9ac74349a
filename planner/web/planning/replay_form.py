"""How long would jobs wait? Where the trace comes from, and a change to compare the cluster with."""

from collections.abc import Callable, Mapping
from typing import Any

from django import forms
from django.core.files.uploadedfile import UploadedFile
from django.urls import reverse

from planner.accounts.models import User
from planner.engine.kueue.edits import with_quotas
from planner.engine.wording import counted, listed
from planner.inventory import selectors as inventory
from planner.inventory.models import Snapshot
from planner.kube.errors import InputError
from planner.kube.kinds import Obj
from planner.kube.quantity import written
from planner.kube.written import changes_object
from planner.questions.strategies import CONFIGURATION, STRATEGIES, configured
from planner.scenarios import comparing
from planner.scenarios.models import Run
from planner.scenarios.plans import asking, nodes
from planner.scenarios.replays import REPLAY
from planner.sources.inputs import NamedBytes
from planner.sources.traces.jobs import MAX_BYTES, Trace, read_durations, read_length, read_trace, trace_text
from planner.sources.writing import dump_yaml_documents
from planner.survey.plugins import is_gpu
from planner.web.planning import fields

_SOURCES = {
    "file": "A file of jobs",
    "history": "This cluster's history",
    "earlier": "An earlier replay's jobs",
    "waiting": "Only the jobs waiting now",
}
_TABLES = {"accept": ".csv,.tsv,.txt,.gz,text/csv"}
_EARLIER_RUNS = 30


class ReplayForm(fields.Section):
    replay_source = forms.ChoiceField(label="Jobs to replay", initial="file", choices=list(_SOURCES.items()))
    replay_file = forms.FileField(
        label="Trace",
        required=False,
        widget=forms.FileInput(_TABLES),
        help_text="A CSV file with name, submit and duration, and any of pods, cpu, memory, gpus, namespace, queue, "
        "priority, gpu_model and shape.",
    )
    replay_days = fields.count("Days of history", 30, 1, 3660)
    replay_run = forms.ChoiceField(label="Those of", error_messages={"required": "Nothing has been replayed yet."})
    replay_clear = forms.BooleanField(label="Start without the jobs that the cluster has now", required=False)
    replay_duration = fields.text("Each job takes", "4h", required=False, max_length=100, help_text="From its start.")
    replay_durations = forms.FileField(
        label="Or a table of durations",
        required=False,
        widget=forms.FileInput(_TABLES),
        help_text="With the columns name and duration, and perhaps namespace.",
    )
    replay_nodes = fields.count("More nodes", None, 0, 5000, required=False)
    replay_like = forms.ChoiceField(label="Like those of", required=False)
    replay_quota = fields.count("More quota", None, 0, 10**6, required=False)
    replay_slot = forms.ChoiceField(label="For the queue", required=False)
    replay_packing = forms.BooleanField(label="Bin-packing", required=False)

    def __init__(self, snapshot: Snapshot, given: Mapping[str, str], posted: bool, uploads: Mapping[str, Any]) -> None:
        own = (
            Run.objects.listed().succeeded().filter(question=REPLAY, variant="", snapshot__cluster=snapshot.cluster_id)
        )
        self.uploads = uploads
        self._earlier = {str(pk): name for pk, name in own.values_list("pk", "scenario__name")[:_EARLIER_RUNS]}
        # A file cannot be chosen for the user again, so changing the question goes on with the jobs that it had.
        if given.get("from") in self._earlier and given.get("replay_source", "file") == "file":
            given = {**given, "replay_source": "earlier", "replay_run": given["from"]}
        super().__init__(snapshot, given, posted)

    def prepare(self) -> None:
        self.offer("replay_run", ((pk, f"Run {pk}: {name}") for pk, name in self._earlier.items()))
        kinds = nodes.kinds(self.snapshot)
        self.offer(
            "replay_like", ((k["name"], f"{k['pool'] or k['name']} ({counted(k['gpus'], 'GPU')})") for k in kinds)
        )
        self.slots = _slots(self.snapshot)
        self.offer(
            "replay_slot",
            ((key, f"{q} ({flavor}, {resource})") for key, (q, flavor, resource, _) in self.slots.items()),
        )

    def plan(self) -> asking.PlannedQuestion:
        source = self.values["replay_source"]
        own = {"history": ["replay_days"], "earlier": ["replay_run"], "waiting": ["replay_duration"]}.get(source, [])
        changes = "replay_nodes", "replay_like", "replay_quota", "replay_slot", "replay_packing"
        return self._jobs(source, self.read("replay_source", *own, *changes))

    def after(self, run: Run, user: User) -> str:
        """Start the same replay with the changes, if any are asked for. Gives the address of the answer."""
        if not (made := self._changes(self.cleaned_data)):
            return run.get_absolute_url()
        changed = comparing.start_changed(run, dump_yaml_documents(list(made.values())), listed(made), user)
        return reverse("run-compare", args=[run.pk, changed.pk])

    def _jobs(self, source: str, given: Obj) -> asking.PlannedQuestion:
        if source == "history":
            days = given["replay_days"]
            return _about("the last day" if days == 1 else f"the last {days:,} days", {"history": days})
        if source == "waiting":
            duration = given["replay_duration"]
            if not (duration or "replay_durations" in self.uploads):
                raise self.refuse("replay_duration", "Give a duration, or a table of them.")
            with self.blaming("replay_duration"):
                read_length(duration or "0")
            table = self._table("replay_durations", read_durations) if "replay_durations" in self.uploads else ""
            return asking.about(self.snapshot, REPLAY, {"duration": duration, "durations": table})
        if source == "earlier":
            earlier = Run.objects.get(pk=given["replay_run"])
            return asking.PlannedQuestion(earlier.title, REPLAY, earlier.draft, earlier.params)
        if "replay_file" not in self.uploads:
            raise self.refuse("replay_file", "Choose a file.")
        params = {"jobs": self._table("replay_file", read_trace), "empty": given["replay_clear"]}
        return _about(self.uploads["replay_file"].name[:60], params)

    def _table(self, field: str, read: Callable[[str], Trace]) -> str:
        upload: UploadedFile = self.uploads[field]
        with self.blaming(field):
            text = trace_text(NamedBytes(upload.name or "", upload.read(MAX_BYTES + 1)))
            try:
                read(text)
            except InputError as error:
                raise error.within(source=upload.name or "") from None
        return text

    def _changes(self, given: Obj) -> dict[str, Obj]:
        """Each by its words."""
        made: dict[str, Obj] = {}
        if count := given["replay_nodes"]:
            if not given["replay_like"]:
                raise self.refuse("replay_like", "There is no ready node to copy.")
            step = {"addNodes": {"like": given["replay_like"], "count": count}}
            made[counted(count, "more node")] = changes_object([step])
        if more := given["replay_quota"]:
            if given["replay_slot"] not in self.slots:
                raise self.refuse("replay_quota", "The cluster has no queue with a quota.")
            name, flavor, resource, nominal = self.slots[given["replay_slot"]]
            amount = written(resource, nominal + more * (1000 if resource == "cpu" else 1))
            queue = inventory.find_object(self.snapshot, "ClusterQueue", name) or {}
            queue = {
                "apiVersion": queue["apiVersion"],
                "kind": queue["kind"],
                "metadata": {"name": name},
                "spec": queue["spec"],
            }
            noun = "more CPU" if resource == "cpu" else "more GPU"
            made[f"{counted(more, noun)} for {name}"] = with_quotas(
                queue, {((flavor, resource), "nominalQuota"): amount}
            )
        if given["replay_packing"]:
            stored = inventory.cluster_objects(self.snapshot, [CONFIGURATION]).of(CONFIGURATION)
            resources = [each.driver for each in self.snapshot.typed_summary.totals.devices if each.source == "plugin"]
            made["bin-packing"] = configured(stored, STRATEGIES["bin-packing"], resources)
        return made


def _about(source: str, params: Obj) -> asking.PlannedQuestion:
    return asking.PlannedQuestion(f"How long would the jobs of {source} wait?", REPLAY, "", params)


@nodes.kept
def _slots(snapshot: Snapshot) -> dict[str, tuple[str, str, str, int]]:
    """Each queue's quotas of GPUs, or for one with none of CPUs: its name, the flavor, the resource and the amount."""
    found = {}
    for queue in inventory.queues(snapshot).queues:
        if queue.kind != "ClusterQueue":
            continue
        of_gpus = [each for each in queue.quotas if is_gpu(each.resource)]
        of_cpus = [each for each in queue.quotas if each.resource == "cpu"]
        for each in of_gpus or of_cpus:
            slot = (queue.name, each.flavor, each.resource)
            found[" ".join(slot)] = (*slot, each.nominal)
    return found
