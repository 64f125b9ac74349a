"""Validation of objects as the API server does it, with its field paths and reasons."""

from planner.kube.validation.draft import Finding, check_draft
from planner.kube.validation.objects import examine, validate
from planner.kube.validation.report import FieldError

__all__ = ["FieldError", "Finding", "check_draft", "examine", "validate"]
