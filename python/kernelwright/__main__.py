"""`python -m PACKAGE` prints what the package holds, and what of it can run here."""

from .runtime._report import report

print(report())
