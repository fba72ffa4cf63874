"""The optimisers behind `neuralphy.modem.design`."""
