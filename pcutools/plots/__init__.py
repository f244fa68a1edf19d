"""Figures. They draw what other layers computed, and load matplotlib when first imported."""
