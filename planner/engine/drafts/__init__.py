"""A draft as kubectl or Helm would send it: named, checked, and played on a simulation."""
