"""The approval that `--yes` gives."""


def approve_all(request: object) -> bool:
    """The log tells this from a person by its identity, so pass it on as `confirm` without a wrapper."""
    return True
