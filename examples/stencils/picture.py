"""Saves a plane of values as a PNG file."""

import struct
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

# From the most negative value, through zero, to the most positive.
COLOURS = np.array([(10, 40, 110), (70, 150, 210), (250, 250, 250), (240, 130, 60), (120, 10, 30)])
LEAST_PIXELS = 512


def save(values: NDArray[Any], path: Path) -> None:
    levels = values / (np.abs(values).max() or 1)
    stops = np.linspace(-1, 1, len(COLOURS))
    pixels = np.stack([np.interp(levels, stops, channel) for channel in COLOURS.T], -1)
    zoom = max(LEAST_PIXELS // max(values.shape), 1)
    pixels = pixels.round().astype(np.uint8).repeat(zoom, 0).repeat(zoom, 1)
    height, width, _ = pixels.shape
    chunks = {
        b"IHDR": struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0),  # 8-bit RGB
        b"IDAT": zlib.compress(b"".join(b"\0" + row.tobytes() for row in pixels)),
        b"IEND": b"",
    }
    parts = [
        struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        for kind, data in chunks.items()
    ]
    partial = path.with_name(f"{path.name}.partial")
    partial.write_bytes(b"".join([b"\x89PNG\r\n\x1a\n", *parts]))
    partial.replace(path)
