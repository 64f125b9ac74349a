"""Replay small traces in tests."""

from planner.engine.results import Options
from planner.engine.world import World
from planner.kube.objects import ObjectSet
from planner.questions import ask
from planner.render.spreadsheet import csv_text

ONE_NODE = "name,submit,duration,pods,cpu,memory,gpus\nfirst,0,100,1,4,16Gi,8\nsecond,10,50,1,4,16Gi,4\n"
ONE_NODE += "third,20,70,1,4,16Gi,4\nfourth,30,10,1,4,16Gi,8\n"


def row(name, submit=0, duration=100, gpus=8, **more):
    return {"name": name, "submit": submit, "duration": duration, "gpus": gpus} | more


def trace(rows):
    header = list(dict.fromkeys(key for each in rows for key in each))
    return csv_text(header, [[each.get(key, "") for key in header] for each in rows])


def replayed(snapshot, rows=(), draft=(), options=None, **params):
    params |= {"jobs": trace(rows)} if rows else {}
    return ask("replay", World(ObjectSet(snapshot)), list(draft), params, Options(**options or {}))


def starts(answer):
    return {job.name: job.start for job in (*answer.jobs, *answer.waiting_now)}
