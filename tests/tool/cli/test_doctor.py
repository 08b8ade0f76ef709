import json


def test_a_missing_compiler_comes_with_what_to_install(command, monkeypatch, tmp_path):
    monkeypatch.setenv("CUDACXX", str(tmp_path / "nvcc"))
    ran = command("doctor", "--json")
    backends = json.loads(ran.out)["backends"]
    assert ran.status == 0
    assert list(backends) == ["cuda", "hip", "metal", "cpu"]
    assert backends["cuda"]["build"]["compiler"] is None
    assert "pip install" in backends["cuda"]["build"]["advice"]
    assert backends["cpu"]["build"]["compiler"]
    assert backends["cpu"]["run"]["devices"]


def test_the_doctor_fails_where_nothing_can_be_built(command, monkeypatch, tmp_path):
    monkeypatch.setenv("CXX", str(tmp_path / "c++"))
    ran = command("doctor")
    assert ran.status == 1
    assert "a build needs a C++17 compiler" in ran.out
