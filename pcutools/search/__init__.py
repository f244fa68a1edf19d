"""The search over product units: least-squares problems from data, and their solution."""
