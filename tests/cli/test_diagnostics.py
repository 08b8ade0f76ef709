from kernelwright_build.cli.diagnostics import explain


def test_an_error_is_shown_once_with_its_line_whichever_compilers_met_it(tmp_path):
    template = tmp_path / "my op (new).j2"
    template.write_text("first\nreturn y;\n")
    output = (
        "FAILED: op.o\n"
        f"{template}:2:8: error: 'y' was not declared in this scope\n"
        f'{template}(2): error: identifier "y" is undefined\n'
        "skeletons/map.j2:10:1: error: expected ';'\n"
    )
    assert explain(output) == (
        f"{template}:2: error: 'y' was not declared in this scope\n    2 | return y;"
    )


def test_other_failures_are_shown_without_their_long_commands():
    output = f"[1/2] Building\nFAILED: op.o\nc++ {'-Iwherever ' * 80}\nld: cannot find -lm\n"
    assert explain(output) == "FAILED: op.o\nld: cannot find -lm"
