"""The entry points. Each is imported from its own module, so that `fit` does not wait for torch."""
