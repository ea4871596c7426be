"""What rendering raises to ask for another plan."""

from soundscape_gen.errors import SoundscapeError


class InaudibleError(SoundscapeError):
    """Rendering showed what the planner's envelopes could not: an event of the plan can't be heard."""

    def __init__(self, message: str, source: str) -> None:
        super().__init__(message, source)
        self.source = source

    def __str__(self) -> str:
        return str(self.args[0])
