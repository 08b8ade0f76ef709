"""Reads the `#line` directives of rendered source."""

import re


def origins(source, text):
    """Where a compiler would say that the lines which hold `text` are from."""
    found, path, number = set(), None, 0
    for line in source.splitlines():
        if directive := re.match(r'#line (\d+) "(.*)"', line):
            path, number = directive[2], int(directive[1])
            continue
        found |= {(path, number)} if text in line else set()
        number += 1
    return found
