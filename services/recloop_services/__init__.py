"""The five services, and the two ways to run them."""
