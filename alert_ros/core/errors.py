"""The errors that users see: one line that names the cause."""


class AlertError(Exception):
    """Input that cannot be used."""


class FrameError(AlertError):
    """One frame that cannot be used. `kind` is the short name that it is counted under."""

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(kind, message)
        self.kind = kind

    def __str__(self) -> str:
        return str(self.args[1])


def one_line(error: BaseException) -> str:
    """Another library's error, fit to be quoted in ours."""
    return " ".join(str(error).split())[:300] or type(error).__name__
