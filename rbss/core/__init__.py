"""Validation, proximal maps, noise levels, linear algebra and transforms."""
