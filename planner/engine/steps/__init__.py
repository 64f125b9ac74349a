"""The steps of a Changes object, one module for each."""
