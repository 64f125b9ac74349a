"""A simulation with a clock: jobs arrive, wait, run for their duration and end."""
