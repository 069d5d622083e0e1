"""The version, kept below every other module so that results can record it."""

__version__ = "0.1.0"
