"""Training compressors of channel responses."""
