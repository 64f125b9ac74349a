"""Which claims exist and which devices they hold."""

from planner.engine.dra.results import AllocatedDevice as AllocatedDevice
