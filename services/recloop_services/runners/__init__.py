"""The ways to take a run through its steps. Start reading at `simulation`, which is the paper's loop."""
