"""The stages of the packet receiver. Each works on a batch of frames, and treats each alone."""
