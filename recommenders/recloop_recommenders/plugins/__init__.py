"""The user's own code: loading it, telling its versions apart, and checking what it returns."""
