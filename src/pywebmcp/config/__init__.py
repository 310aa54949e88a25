"""The files and options that a user writes."""
