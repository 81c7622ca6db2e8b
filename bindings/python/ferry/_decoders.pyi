formats: str
"""The names of those that it was built with, with spaces between."""

def decode(name: bytes, contents: bytes, /) -> list[tuple[bytearray, int, tuple[int, ...], bool]]:
    """Each image's packed pixels, type number, [1, H, W, C], and whether alpha comes last."""
