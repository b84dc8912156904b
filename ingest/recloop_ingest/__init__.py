"""Users' files to sessions. Start reading at `load`."""
