"""An instance of a compiled model, with its state."""

from typing import NoReturn

from tcc._entry_point import EntryPoint
from tcc._native import extension


class Session(EntryPoint):
    """What `Model.session` returns. It is called like the model, by one thread at a time."""

    def reset(self) -> None:
        """Restores the initial state."""
        extension.reset_session(self._opened())

    def clone(self) -> "Session":
        """Another session, which goes on from a copy of the state."""
        return Session(extension.open_session(self._opened()), self._entry)

    def __reduce__(self) -> NoReturn:
        raise TypeError("a session cannot be pickled; use clone to copy it")
