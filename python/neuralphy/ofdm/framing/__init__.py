"""From bytes to the symbols of a frame and back: the stock frame, and our own."""
