"""A whole snapshot summed up, for the lists, the cluster page and the history."""
