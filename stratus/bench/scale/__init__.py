"""Time and memory at production scale. Stratus always runs as a process of its own, as its users run it."""
