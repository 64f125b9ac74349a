"""The simulation. It has no I/O, no clock and no Django."""
