"""A link whose points are retrained while it runs. Only the `teacher` module imports torch."""
