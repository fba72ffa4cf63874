"""Where samples come from and go: radios, recordings, pipes and sockets."""
