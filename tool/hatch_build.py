"""Packs the repository's folders that the tool reads, as kernelwright_build/data."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

CARRIED = ("cmake", "csrc", "templates", "python")
LEFT_OUT = "templates/ops"


class CarryData(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        tool = Path(self.root)
        # An sdist holds the data already, and an editable install reads the repository itself.
        if version == "editable" or (tool / "kernelwright_build" / "data").is_dir():
            return
        for folder in (tool.parent / name for name in CARRIED):
            if not folder.is_dir():
                raise FileNotFoundError(f"{folder} is missing: build from the whole repository")
            for path in sorted(folder.rglob("*")):
                name = path.relative_to(tool.parent)
                is_litter = any(part.startswith((".", "__pycache__")) for part in name.parts)
                if path.is_file() and not is_litter and not name.is_relative_to(LEFT_OUT):
                    build_data["force_include"][str(path)] = f"kernelwright_build/data/{name}"
