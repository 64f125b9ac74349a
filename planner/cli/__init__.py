"""The stowplan command."""
