"""Training on the CPU, in compiled code that needs no Python between one step and the next."""
