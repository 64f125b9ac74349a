"""The parts of the replay question."""
