"""The error that an author sees for a mistake in their own files."""

from pathlib import Path


class AuthorError(Exception):
    """A mistake in a declaration, a template or a build flag. It is shown without a traceback."""

    def __init__(self, message: str, path: Path | None = None, line: int | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.path = path
        self.line = line

    def at(self, path: Path, line: int | None) -> "AuthorError":
        """This error with a place, unless it already has a more exact one."""
        return self if self.path else AuthorError(self.message, path, line)

    def __str__(self) -> str:
        place = "".join(f"{part}:" for part in (self.path, self.line) if part)
        return f"{place} error: {self.message}".lstrip()


class MissingProgram(AuthorError):
    """A program that only part of the work needs is not installed."""
