"""Find the equations behind measured time series."""
