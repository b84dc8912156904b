"""Many runs and their comparison. Start reading at `study`."""
