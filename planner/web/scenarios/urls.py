"""Pages of scenarios and runs."""

from django.urls import path

from planner.web.scenarios import actions, claim_form, compare, editor, jobs, lists, runs

urlpatterns = [
    path("scenarios/", lists.scenarios, name="scenarios"),
    path("scenarios/new/", editor.new, name="scenario-new"),
    path("scenarios/claim/", claim_form.build, name="scenario-claim"),
    path("scenarios/check/", editor.check, name="draft-check"),
    path("scenarios/<int:pk>/", editor.edit, name="scenario"),
    path("scenarios/dashboard/", lists.dashboard, name="scenario-dashboard"),
    path("scenarios/changes/", lists.changes, name="verdict-changes"),
    path("scenarios/<int:pk>/delete/", actions.delete, name="scenario-delete"),
    path("scenarios/<int:pk>/watch/", actions.watch, name="scenario-watch"),
    path("scenarios/<int:pk>/webhook/", actions.webhook, name="scenario-webhook"),
    path("snapshots/<int:pk>/explain/", actions.explain, name="scenario-explain"),
    path("demo/", actions.add_demo, name="load-demo"),
    path("runs/<int:pk>/", runs.detail, name="run"),
    path("runs/<int:pk>/report/", runs.detail, {"report": True}, name="run-report"),
    path("runs/<int:pk>/pods/<int:position>/", runs.pod, name="run-pod"),
    path("runs/<int:pk>/try/<slug:key>/", editor.try_suggestion, name="run-try"),
    path("runs/<int:pk>/rerun/", runs.rerun, name="run-rerun"),
    path("runs/<int:pk>/strategies/", runs.strategies, name="run-strategies"),
    path("runs/<int:pk>/delete/", runs.delete, name="run-delete"),
    path("runs/<int:pk>/answer.json", runs.as_json, name="run-json"),
    path("runs/<int:pk>/pods.csv", runs.as_csv, name="run-csv"),
    path("runs/<int:pk>/claims.yaml", runs.claims, name="run-claims"),
    path("runs/<int:pk>/compare/", compare.choose, name="run-choose"),
    path("runs/<int:pk>/compare/<int:other>/", compare.side_by_side, name="run-compare"),
    path("jobs/<int:pk>/", jobs.progress, name="job"),
    path("jobs/<int:pk>/cancel/", jobs.cancel, name="job-cancel"),
]
