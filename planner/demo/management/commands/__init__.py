"""Management commands of the sample fleet."""
