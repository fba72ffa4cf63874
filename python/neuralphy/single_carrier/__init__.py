"""Single-carrier bursts with root-raised-cosine pulses, on the common link."""
