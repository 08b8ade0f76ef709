import pytest


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_the_project_is_named_after_its_folder(project):
    assert 'name = "my-ops"' in (project / "pyproject.toml").read_text()
    assert "kernelwright_add_package(my_ops)" in (project / "CMakeLists.txt").read_text()
    assert {path.relative_to(project).as_posix() for path in project.rglob("*.*")} == {
        *("pyproject.toml", "CMakeLists.txt", "README.md", ".gitignore"),
        *("ops/axpy.py", "ops/axpy.j2", "tests/test_ops.py"),
        *(".github", ".github/workflows/wheels.yml"),
    }


def test_nothing_is_overwritten_and_nothing_added(command, tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "README.md").write_text("my own words")
    before = contents(tmp_path)
    ran = command("new", tmp_path / "mine")
    assert ran.status == 1
    assert "README.md: error: this exists already" in ran.err
    assert contents(tmp_path) == before


def test_a_failure_part_way_leaves_nothing(command, tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "tests").write_text("a file where a folder is wanted")
    before = contents(tmp_path)
    assert command("new", tmp_path / "mine").status == 1
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", ["3d", "class", "json", "numpy", "naïve", 'a"b', "_hidden"])
def test_a_name_that_python_could_not_import_is_refused(command, tmp_path, name):
    ran = command("new", tmp_path / name)
    assert ran.status == 1
    assert "cannot name a package" in ran.err
    assert contents(tmp_path) == {}


def test_the_tool_may_come_from_a_url(command, tmp_path):
    url = "git+https://example.org/kernelwright.git@v1#subdirectory=tool"
    assert command("new", tmp_path / "a", "--tool-url", url).status == 0
    assert f'["kernelwright-build @ {url}"]' in (tmp_path / "a" / "pyproject.toml").read_text()
    assert command("new", tmp_path / "b", "--tool-url", "not a url").status == 1
