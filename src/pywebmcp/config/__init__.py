"""Reading the files and options that a person writes."""
