"""Choosing a law for a noisy recording by its evidence, and judging it."""
