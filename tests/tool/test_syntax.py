import ast
import gc
import threading
import time

from kernelwright_build.syntax import parse_expression, parse_module


def test_a_thread_may_parse_while_another_is_building_its_tree():
    # A collection is where a thread that is building a tree can lose the interpreter.
    main, parsed = threading.current_thread(), []
    other = threading.Thread(target=lambda: parsed.append(parse_expression(" 1 + 2")))

    def interrupt(phase, info):
        if threading.current_thread() is main and other.ident is None:
            other.start()
            time.sleep(0.05)

    text = "x = [" + "(a, b), " * 5000 + "]"
    gc.collect()
    gc.callbacks.append(interrupt)
    try:
        tree = parse_module(text)
        gc.collect()
    finally:
        gc.callbacks.remove(interrupt)
    other.join()
    assert len(tree.body[0].value.elts) == 5000
    assert ast.unparse(parsed[0]) == "1 + 2"
