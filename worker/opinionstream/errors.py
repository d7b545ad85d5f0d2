"""The exception family. Each message is one line that names the cause and what to do."""


class OpinionstreamError(Exception):
    """The command line prints these without a traceback."""


class SettingsError(OpinionstreamError):
    """An option, credential or installation is wrong. Trying again cannot help."""


class InputError(OpinionstreamError):
    """A whole input cannot be read. One bad record is an `Unreadable` value instead."""


class UnavailableError(OpinionstreamError):
    """A service is away. No record is at fault, so wait and try again."""


class InferenceError(OpinionstreamError):
    """The models failed on a batch. The cause may be one record in it, or the server."""
