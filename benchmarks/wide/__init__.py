"""Every feature through each of its interfaces, on a small input and on a large one."""
