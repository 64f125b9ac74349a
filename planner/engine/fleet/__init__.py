"""Open Cluster Management's placement controller: which clusters a Placement gets, and what a change would move."""
