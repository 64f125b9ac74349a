"""What the questions that add nodes share: what may be added, the search for how many, and what it costs."""
