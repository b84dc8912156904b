"""A recommender behind HTTP: the contract, the client that a run uses, and a server for built-in models."""
