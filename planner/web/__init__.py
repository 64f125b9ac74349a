"""The HTMX pages."""
