"""Browser and Page: the one road that every face takes to a page."""
