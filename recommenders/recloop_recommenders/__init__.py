"""Algorithms, rerankers and choice models: arrays in, arrays out, no events."""
