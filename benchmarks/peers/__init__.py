"""The runners of `benchmarks.neural_speed`. Each trains one model under the stopwatch of `race.py`."""
