"""Models of measured amplifiers, and their predistorters."""
