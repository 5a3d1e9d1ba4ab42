"""The tokens that a reasoning model gets on top of those for its answer, since servers count both against one limit."""

import re
import threading

FIRST_ROOM = 4096
"""It is small, since some providers charge the whole limit to a quota of tokens per minute."""
MOST_ROOM = 16384
LEAST_ROOM = 256

_TOO_LARGE = re.compile(r"max_\w*tokens|context|too large", re.IGNORECASE)


class ThinkingRoom:
    """What is known of one model's thinking. Its threads share it."""

    def __init__(self) -> None:
        self.thinks: bool | None = None
        """It is None until a reply shows whether the model does."""
        self._wanted = 0
        self._most = MOST_ROOM
        self._lock = threading.Lock()

    def tokens(self, at_least: int = 0) -> int:
        """The room to give the next request, as far as the server allows it."""
        return min(max(self._wanted, at_least), self._most)

    def note(self, has_thinking: bool) -> None:
        """Learns from a reply. A model that has thought once may think again, whatever it does in between."""
        with self._lock:
            self.thinks = bool(self.thinks) or has_thinking
            if has_thinking:
                self._wanted = max(self._wanted, FIRST_ROOM)

    def grow(self, too_little: int) -> bool:
        """Makes more room after a reply was cut off, and says whether there is more than that reply had."""
        with self._lock:
            if too_little:
                self._wanted = MOST_ROOM
        return self.tokens() > too_little

    def shrink(self, complaint: str, refused: int) -> bool:
        """Halves the room if the server complains of the limit on tokens, and says whether it did."""
        if not refused or not _TOO_LARGE.search(complaint):
            return False
        with self._lock:
            self._most = min(self._most, refused // 2 if refused > LEAST_ROOM else 0)
        return True
