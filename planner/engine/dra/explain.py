"""Why a pod's claims cannot be allocated."""

from planner.engine.dra.results import ClaimExplanation as ClaimExplanation
