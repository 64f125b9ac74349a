"""The questions that users ask of the engine, and their answers."""
