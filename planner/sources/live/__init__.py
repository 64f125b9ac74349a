"""Reading a live cluster. Only GET requests are ever sent."""
