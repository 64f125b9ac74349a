"""Why a pod was not placed, and what would help."""
