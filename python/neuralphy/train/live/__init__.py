"""A link whose points are retrained while it runs. Only the teacher and its model use torch."""
