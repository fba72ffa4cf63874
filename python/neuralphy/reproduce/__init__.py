"""The experiments of Liu et al., "Opening the Black Box of Deep Neural Networks in Physical Layer
Communication". Each module has `run(quick, seed, progress) -> Findings`."""
