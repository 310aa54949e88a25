"""A browser that stays open between commands, in a process of its own.

A command (`client`) sends the process (`server`) one request, which names one of the `jobs`, and prints
the reply. To add a command, write its job and call `client.request`, as `cli/tabs.py` does.
"""
