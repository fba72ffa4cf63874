"""Training a transmitter through a link of which there is no model."""
