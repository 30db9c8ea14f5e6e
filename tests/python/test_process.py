"""Signals, the GIL, fork and shutdown, each in an interpreter of its own."""

import pytest

SETUP = """
    import os, signal, sys, threading, time
    import numpy as np, dynhlo
    from dynhlo import ops

    def loop(body):
        return dynhlo.trace(lambda x: ops.while_loop(lambda v: v >= 0, body, x), "f32[]")

    endless = loop(lambda v: v * 0.5)
"""


@pytest.mark.parametrize(
    "module",
    [
        "endless",
        "endless.with_options(engine='reference')",
        "endless.with_options(observe=lambda *event: None)",
        "loop(lambda v: ops.custom_call('f', [v], 'f32[]')).with_options(custom_calls={'f': abs})",
    ],
)
def test_ctrl_c_stops_a_run_and_the_module_runs_again(python, module):
    # The timer's thread can only fire if the run has released the GIL.
    program = f"""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    f = {module}
    for attempt in range(20):
        try:
            threading.Timer(0.01, os.kill, (os.getpid(), signal.SIGINT)).start()
            f(1)
        except KeyboardInterrupt:
            assert f(-1) == -1 and signal.getsignal(signal.SIGINT) is signal.default_int_handler
    print(attempt)
    """
    assert python(SETUP + program) == "19\n"


def test_a_handler_may_run_the_module_and_need_not_stop_it(python):
    program = """
    results = []
    def handler(*_):
        results.append(int(endless(-2)))
        if len(results) == 3:
            raise TimeoutError
        signal.setitimer(signal.ITIMER_REAL, 0.01)
    signal.signal(signal.SIGALRM, handler)
    signal.setitimer(signal.ITIMER_REAL, 0.01)
    try:
        endless(1)
    except TimeoutError:
        print(results)
    """
    assert python(SETUP + program) == "[-2, -2, -2]\n"


def test_a_forked_child_runs(python):
    program = """
    x = np.ones((300, 300), np.float32)
    f = dynhlo.trace(lambda x: x @ x, x).with_options(threads=2)
    before = f(x)
    if (child := os.fork()) == 0:
        os._exit(int((f(x) != before).any()))
    print(os.waitpid(child, 0)[1], before[0, 0])
    """
    assert python(SETUP + program) == "0 300.0\n"


def test_shutdown_with_live_objects_and_running_threads(python):
    program = """
    cycle = [dynhlo.Builder().constant(1), dynhlo.trace(lambda: ops.iota("f32[9999]"))()]
    cycle.append(cycle)
    for f in endless, endless.with_options(observe=lambda *event: None):
        threading.Thread(target=f, args=(1,), daemon=True).start()
    time.sleep(0.05)
    print("done")
    """
    assert python(SETUP + program) == "done\n"


def test_runs_and_failures_leak_nothing(python):
    program = """
    def resident():
        return int(open("/proc/self/statm").read().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    x = np.ones(20000, np.float32)
    f = dynhlo.trace(lambda t: (t[0], ops.custom_call("f", [t[1] + 1], x)), (x, x))
    f = f.with_options(custom_calls={"f": abs})
    for i in range(1000):
        f((x, x[::-1]))
        dynhlo.trace(lambda: ops.constant(x))()
        try:
            f((x[::-1], x[1:]))
        except dynhlo.InvalidError:
            start = resident() if i == 100 else i < 100 or start
    print(resident() - start < 900 * x.nbytes / 10)
    """
    assert python(SETUP + program) == "True\n"


def test_a_missing_library_is_explained(python):
    program = """
    try:
        import dynhlo
    except ImportError as error:
        print(error)
    """
    assert "set DYNHLO_LIBRARY" in python(program, DYNHLO_LIBRARY="missing.so")
