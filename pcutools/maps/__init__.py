"""Delay maps: `discover_map`, its proposals and their validation by free runs."""
