"""The package's own exceptions."""


class BackendUnavailable(RuntimeError):
    """A backend that was asked for cannot run here. The message says what to do about it."""


class NotCovered(NotImplementedError):
    """The op has no kernel for this backend and dtype."""
