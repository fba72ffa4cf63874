"""Training a modem through a simulated, differentiable channel."""
