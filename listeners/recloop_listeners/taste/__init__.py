"""What each person likes: the built-in chain, its fitting, and its backtest."""
