"""Reading a page and acting on it, where no tool fits."""
