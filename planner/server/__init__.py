"""Running the server: its processes, request limits, logs and health."""
