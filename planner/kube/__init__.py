"""Kubernetes' vocabulary: objects, quantities, selectors, CEL, API versions and validation."""
