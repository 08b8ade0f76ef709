"""Wheels are given out alike for alike contents, and all together."""

import zipfile

import pytest
from kernelwright_build.cli.wheel_files import deliver, repack
from kernelwright_build.errors import AuthorError

FILES = {"a/x,y.py": "1", "a/b.py": "2", "a-1.dist-info/WHEEL": "", "a-1.dist-info/RECORD": ""}


def test_the_clock_the_umask_and_the_order_leave_no_trace(tmp_path):
    def packed(year, mode, order):
        wheel = tmp_path / "a-1-py3-none-any.whl"
        with zipfile.ZipFile(wheel, "w") as archive:
            for name in order(FILES):
                entry = zipfile.ZipInfo(name, (year, 1, 1, 0, 0, 0))
                entry.external_attr = mode << 16
                archive.writestr(entry, FILES[name])
        return repack(wheel, tmp_path / str(year)).read_bytes()

    assert packed(2020, 0o600, list) == packed(2021, 0o664, reversed) != packed(2022, 0o700, list)


@pytest.mark.parametrize("obstacle", ["missing wheel", "folder"])
def test_if_one_wheel_cannot_be_delivered_none_is(tmp_path, obstacle):
    dist, wheels = tmp_path / "dist", [tmp_path / "a.whl", tmp_path / "b.whl"]
    dist.mkdir()
    (dist / "a.whl").write_text("old")
    wheels[0].write_text("new")
    if obstacle == "folder":
        wheels[1].write_text("new")
        (dist / "b.whl").mkdir()
    with pytest.raises((AuthorError, FileNotFoundError)):
        deliver(wheels, dist)
    assert {path.name: path.read_text() for path in dist.iterdir() if path.is_file()} == {
        "a.whl": "old"
    }
