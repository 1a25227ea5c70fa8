"""A cache whose hits cost one dictionary look-up and no Python call."""

from collections.abc import Callable


class Memo(dict[str, bytes]):
    """Maps a string to packed values, so that `b"".join(map(memo.__getitem__, strings))` is an array's buffer."""

    def __init__(self, compute: Callable[[str], bytes], most: int = 1 << 21) -> None:
        self._compute = compute
        self._most = most

    def __missing__(self, key: str) -> bytes:
        if len(self) >= self._most:
            self.clear()
        value = self[key] = self._compute(key)
        return value
