"""Stowplan's public Python functions. Everything else under `planner` may change between releases."""

from planner.engine.results import Answer, Options
from planner.engine.world import World
from planner.kube.errors import InputError
from planner.kube.objects import ObjectSet
from planner.kube.validation import validate
from planner.questions import ask
from planner.questions.simulate import simulate
from planner.sources.files import read_draft, read_snapshot

__all__ = [
    "Answer",
    "InputError",
    "ObjectSet",
    "Options",
    "World",
    "ask",
    "read_draft",
    "read_snapshot",
    "simulate",
    "validate",
]
