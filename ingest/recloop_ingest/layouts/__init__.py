"""Tables to plays."""
