"""Users' files to sessions."""
