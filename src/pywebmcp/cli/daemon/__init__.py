"""The daemon: a process that keeps a browser open between commands.

A command (`client`) sends it (`server`) one request, which `handlers` runs on a `Session`.
"""
