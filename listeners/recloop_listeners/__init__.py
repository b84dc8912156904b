"""The listeners' side of the loop: what they ask for, and what they play. Arrays in, arrays out."""
