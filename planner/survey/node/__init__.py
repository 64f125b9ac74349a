"""One node in full, for its page and its drawing."""
