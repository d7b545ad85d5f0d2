class StackError(Exception):
    """A server cannot be fetched or started. The message says which and why."""
