"""The exceptions of tcc."""


class Error(RuntimeError):
    """Any failure of tcc."""


class CompileError(Error):
    """A model or an option was refused. The message is the compiler's."""


class InputError(Error, ValueError):
    """An argument has the wrong type, shape or value."""


class FileError(Error, OSError):
    """A file is missing or damaged, or cannot be written."""


class NotFoundError(Error, KeyError):
    """Nothing has this name."""

    # KeyError would quote the message.
    __str__ = Error.__str__


def error_for(status: int, message: bytes) -> Error:
    """The exception for a tcc_status."""
    kind = {1: InputError, 4: InputError, 5: FileError, 6: NotFoundError}.get(status, Error)
    return kind(message.decode(errors="replace"))
