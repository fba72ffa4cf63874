"""Moving files over the packet radio: the transfer protocol, and where samples come and go."""
