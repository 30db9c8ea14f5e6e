"""Loading and calling modules, with their options."""

import copy
import gc
import pickle
import shutil
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal as same

import dynhlo
from dynhlo import _shape, ops

ADD = "ENTRY add { x = f32[<=4] parameter(0) y = f32[<=4] parameter(1) s = add(x, y) }"
STABLEHLO = """
func.func @main(%x: tensor<?x2xf32>) -> tensor<?x2xf32> {
  %y = stablehlo.negate %x : tensor<?x2xf32>
  return %y : tensor<?x2xf32>
}"""
ENGINES = pytest.mark.parametrize("engine", ["fast", "reference"])


def endless():
    return dynhlo.trace(lambda x: ops.while_loop(lambda v: v >= 0, lambda v: v * 0.5, x), "f32[]")


def test_load_takes_text_bytes_and_paths(tmp_path):
    module = dynhlo.load(ADD)
    module.save(tmp_path / "größe.pb")
    module.save(str(tmp_path / "{a}.hlo"))
    assert (tmp_path / "größe.pb").read_bytes() == module.proto()
    sources = (
        ADD.encode(),
        memoryview(module.proto()),
        tmp_path / "größe.pb",
        f"{tmp_path}/{{a}}.hlo",
    )
    for source in (str(module), *sources):
        same(dynhlo.load(source)([1, 2], [3, 4]), np.float32([4, 6]), strict=True)
    assert repr(module).endswith("(x: f32[<=4], y: f32[<=4]) -> f32[<=4]>")


def test_writes_stablehlo(tmp_path):
    module = dynhlo.load(ADD.replace("<=4", "2"))
    module.save(tmp_path / "add.mlir")
    assert (tmp_path / "add.mlir").read_text() == module.stablehlo()
    same(dynhlo.load(tmp_path / "add.mlir")(y=[1, 2], x=[3, 4]), np.float32([4, 6]), strict=True)
    with pytest.raises(dynhlo.UnsupportedError, match="dynhlo pad"):
        dynhlo.load(ADD).stablehlo()


def test_bounds_of_stablehlo():
    same(dynhlo.load(STABLEHLO, bound=3)([[1, 2]]), [[-1, -2]])
    shape = dynhlo.load(STABLEHLO, bound=3, bounds={(0, 0): 9}).entry.root.shape
    assert (shape, shape.dtype) == (dynhlo.Shape("f32", (9, 2), (0,)), np.float32)
    with pytest.raises(dynhlo.InvalidError, match="no bound"):
        dynhlo.load(STABLEHLO)
    with pytest.raises(dynhlo.InvalidError, match="out of range"):
        dynhlo.load(STABLEHLO, bound=2**64 + 3)


def test_errors_of_loading(tmp_path):
    with pytest.raises(OSError, match="missing.hlo"):
        dynhlo.load(tmp_path / "missing.hlo")
    with pytest.raises(ValueError, match="did you mean `add`"):
        dynhlo.load(ADD.replace("add(", "adds("))
    with pytest.raises(dynhlo.InvalidError, match="NUL"):
        dynhlo.load("a\0b")
    with pytest.raises(TypeError, match="'thread' is not one of"):
        dynhlo.load(ADD, thread=1)
    with pytest.raises(dynhlo.InvalidError, match="fast, reference"):
        dynhlo.load(ADD, engine="slow").compile()
    with pytest.raises(TypeError, match="expected a string"):
        dynhlo.load(ADD, isa=2).compile()


def test_keywords():
    f = dynhlo.trace(lambda x, self: x - self, "s32[]", "s32[]")
    assert f(5, self=3) == f(self=3, x=5) == 2
    for arguments, named, message in [
        ((1,), {}, "lacks self"),
        ((1, 2, 3), {}, "3 arguments"),
        ((1, 2), {"x": 1}, "'x' twice"),
        ((1, 2), {"z": 1}, "has no 'z'"),
    ]:
        with pytest.raises(TypeError, match=message):
            f(*arguments, **named)


@pytest.mark.parametrize(
    "shape, value, message",
    [
        ("f32[2]", np.zeros(2), r"x is f32\[2\], but its argument is f64\[2\].*astype"),
        ("f32[2]", 1.0, r"its argument is f32\[\]"),
        ("f32[<=2]", [1, 2, 3], "above its bound"),
        ("s32[]", 1.5, "not of type s32"),
        ("s8[]", 128, "out of range"),
        ("u4[1]", [16], "out of range"),
        ("u64[]", 2**64, "out of range"),
        ("pred[]", 2, "not of type pred"),
        ("f32[]", "1", "not str"),
        ("f32[]", None, "not NoneType"),
        ("(f32[], f32[])", (1,), "tuple of 2"),
        ("token[]", 1, "types differ"),
    ],
)
def test_wrong_arguments(shape, value, message):
    with pytest.raises((dynhlo.InvalidError, TypeError), match=message):
        dynhlo.trace(lambda x: x, shape)(value)


@ENGINES
@pytest.mark.parametrize("name", _shape._DTYPES)
def test_every_type_keeps_its_values(name, engine):
    dtype = _shape._DTYPES[name]
    x = np.array({"s1": [-1, 0], "f8e8m0fnu": [1, 4]}.get(name, [1, 0])).astype(dtype)
    f = dynhlo.trace(lambda x: (x[::-1], x.astype("c64")), f"{name}[<=4]")
    backwards, wide = f.with_options(engine=engine)(x)
    assert (backwards.dtype, backwards.tobytes()) == (dtype, x[::-1].tobytes())
    same(wide, x if dtype.kind == "c" else x.astype(np.float32))


@pytest.mark.parametrize(
    "shape, value",
    [
        ("u64[2]", [1, 2**63 + 1]),
        ("f64[]", 2**70),
        ("f32[2]", (1.0, True)),
        ("f32[]", np.sqrt(4)),
        ("bf16[1]", [ml_dtypes.bfloat16(3)]),
        ("s4[2]", [-8, 7]),
    ],
)
def test_numbers_take_the_type_of_their_parameter(shape, value):
    got = dynhlo.trace(lambda x: x, shape)(value).tolist()
    assert got == (list(value) if isinstance(value, tuple) else value)


def test_arrays_in_any_layout():
    f = dynhlo.trace(lambda x: x + 1, "f32[<=4,<=6]")
    x = np.arange(24, dtype=np.float32).reshape(4, 6)
    misaligned = np.frombuffer(b"\0" + x.tobytes(), np.float32, offset=1).reshape(4, 6)
    layouts = x[::-1, ::2], np.asfortranarray(x), x.astype(">f4"), x[:0], misaligned
    for given in (*layouts, np.broadcast_to(x[0], (3, 6)), memoryview(x)):
        same(f(given), np.asarray(given, np.float32) + 1, strict=True)
    signed = np.int8([-1, -8]).view(ml_dtypes.int4)  # With its spare bits set.
    same(dynhlo.trace(lambda x: x.astype("s32"), "s4[2]")(signed), [-1, -8])


@ENGINES
def test_a_result_may_be_shorter_than_its_static_shape(engine):
    f = dynhlo.load("ENTRY e { x = f32[<=4] parameter(0) y = f32[4] negate(x) }", engine=engine)
    same(f([1, 2]), np.float32([-1, -2]), strict=True)


@ENGINES
def test_tuples_and_tokens(engine):
    f = dynhlo.trace(lambda t: (t[1], (), t[0]), ("f32[]", ("s8[1]", "token[]")))
    assert f.with_options(engine=engine)((2, ([3], None))) == (([3], None), (), 2)


@ENGINES
@pytest.mark.parametrize("size", [3, 5000])
def test_results_are_writable_share_nothing_and_outlive_all(engine, size):
    def several(x):
        y = x + 1
        return x, x.reshape(1, -1), y, y, y.reshape(1, -1), ops.constant(np.full(size, 7, "f4"))

    f = dynhlo.trace(several, f"f32[{size}]").with_options(engine=engine)
    x = np.zeros(size, np.float32)
    for result in f(x):
        result += 100
    results = f(x)
    for i, result in enumerate(results):
        result += i
    same(x, 0)
    x[:] = -1
    del f, x
    gc.collect()
    assert [set(r.ravel().tolist()) for r in results] == [{0}, {1}, {3}, {4}, {5}, {12}]


@ENGINES
def test_large_arrays_are_not_copied(engine):
    x = np.ones(1 << 20, np.float32)
    f = dynhlo.trace(lambda x: (x + 1, x * 3), x).with_options(engine=engine).compile()
    tracemalloc.start()  # It sees numpy's allocations, and not the library's.
    results = f(x)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < x.nbytes / 10 and results[1][-1] == 3


def test_strict_seed_and_limits():
    add = dynhlo.load(ADD, threads=1, isa="portable")
    same(add([1, 2, 3], [1, 1]), [2, 3])
    with pytest.raises(dynhlo.RunError):
        add.with_options(strict=True)([1, 2, 3], [1, 1])
    draw = dynhlo.trace(lambda: ops.rng_uniform(0, 1, "f32[8]"))
    one, again, two = (draw.with_options(seed=seed)().tolist() for seed in (1, 1, 2))
    assert one == again != two
    with pytest.raises(dynhlo.CancelledError, match="time limit"):
        endless().with_options(timeout=0.01)(1)
    with pytest.raises(dynhlo.CancelledError):
        endless().with_options(should_stop=iter([False, True]).__next__)(1)
    with pytest.raises(dynhlo.LimitError):
        dynhlo.trace(lambda: ops.iota("f32[1000000]")).with_options(memory_limit=10000)()


def test_limits_on_reading_and_compiling():
    chain = dynhlo.trace(lambda x: sum(x * i for i in range(500)), "f32[2]").text()
    with pytest.raises(dynhlo.LimitError):
        dynhlo.load(chain, read_memory_limit=10000)
    f = dynhlo.load(chain, read_memory_limit=10**8, compile_memory_limit=10**8).compile()
    with pytest.raises(dynhlo.LimitError):
        f.with_options(compile_memory_limit=10000).compile()


@pytest.mark.parametrize("name", ["timeout", "memory_limit", "compile_memory_limit"])
def test_a_limit_of_zero_does_not_mean_none(name):
    with pytest.raises(dynhlo.InvalidError, match=f"{name} must be above 0"):
        dynhlo.load(ADD, **{name: 0})([1], [2])


@ENGINES
def test_custom_calls(engine):
    kept = []

    def head(x, config):
        kept.append(x)
        return x[: len(config)], len(x)

    def calling(x):
        return ops.custom_call("head", [x * 2], "(f32[<=8], s64[])", config=b"a\0")

    f = dynhlo.trace(calling, "f32[<=8]")
    with pytest.raises(dynhlo.Error, match="head"):
        f.compile()
    f = f.with_options(custom_calls={"head": head}, engine=engine).with_options(seed=1)
    first, count = f([1, 2, 3])
    f([7, 8, 9])
    assert (first.tolist(), count, kept[0].tolist()) == ([2, 4], 3, [2, 4, 6])
    with pytest.raises(dynhlo.Error, match=r"f32\[9\]"):
        f.with_options(custom_calls={"head": lambda x, config: ([0] * 9, 1)})([1])


def test_hooks():
    def echo(x):
        value, token = ops.infeed(ops.after_all(), "f32[<=4]")
        more, token = ops.recv(ops.outfeed(value + x, token), "s8[2]", 1, from_host=True)
        return ops.send(more, token, 2, to_host=True)

    sent, seen, steps = [], [], []
    f = dynhlo.trace(echo, "f32[]").with_options(infeed=lambda shape: [1, 2], outfeed=sent.append)
    assert f.with_options(profile=lambda *step: steps.append(step))(10) is None
    same(sent, [[11, 12], [1, 2]])
    assert "add" in {op.opcode for _, instructions, _, _ in steps for op in instructions}
    dynhlo.load(ADD, observe=lambda *event: seen.append(event))([1], [2])
    op, operands, value = seen[-1]
    assert (op.name, operands, value) == ("s", ([1], [2]), [3])


@pytest.mark.parametrize("hook", ["custom_calls", "observe", "profile", "should_stop"])
def test_exceptions_of_callbacks_come_out_as_themselves(hook):
    failure = SystemExit(3)

    def fail(*arguments):
        raise failure

    f = dynhlo.trace(lambda x: ops.custom_call("f", [x + 1], "f32[]"), "f32[]")
    f = endless() if hook == "should_stop" else f.with_options(custom_calls={"f": abs})
    with pytest.raises(SystemExit) as caught:
        f.with_options(**{hook: {"f": fail} if hook == "custom_calls" else fail})(1)
    assert caught.value is failure


def test_threads_and_callbacks_that_run_modules():
    double = dynhlo.trace(lambda x: ops.custom_call("f", [x], x.shape), "s32[<=64]")
    inner = double.with_options(custom_calls={"f": lambda x: x * 2})
    outer = double.with_options(custom_calls={"f": lambda x: inner(x) + 1})
    with ThreadPoolExecutor(4) as pool:
        for n, result in enumerate(pool.map(lambda n: outer(range(n)), range(64))):
            same(result, np.arange(n) * 2 + 1)


def test_pickling_and_copying():
    f = dynhlo.load(ADD, strict=True)
    for other in (pickle.loads(pickle.dumps(f)), copy.deepcopy(f), copy.copy(f)):
        assert other(x=[1], y=[2]) == 3
        with pytest.raises(dynhlo.RunError):
            other([1, 2, 3], [1, 1])
    with pytest.raises(TypeError, match="only modules"):
        copy.deepcopy(f.entry)


def test_inspection_keeps_the_module_alive():
    root = dynhlo.trace(lambda x: x.sum(), "f32[<=4]").entry.root
    gc.collect()
    (reducer,) = root.callees
    assert (root.opcode, reducer.root.opcode, len(reducer.instructions)) == ("reduce", "add", 3)
    assert reducer.root.operands == reducer.parameters and root.source[0] == __file__
    module = dynhlo.load(ADD)
    assert module.computations == (module.entry,) and module.entry.name == "add"


def test_array_files(tmp_path):
    weights = {"w": np.float64([1, 2]), "größe": np.ones(2, ml_dtypes.bfloat16)}
    dynhlo.save_arrays(tmp_path / "w.safetensors", weights)
    loaded = dynhlo.load_arrays(tmp_path / "w.safetensors")
    assert loaded.keys() == weights.keys() and not loaded["w"].flags.writeable
    with pytest.raises(ValueError, match="WRITEABLE"):
        loaded["w"].flags.writeable = True
    same(loaded["größe"], weights["größe"], strict=True)
    dynhlo.save_arrays(tmp_path / "pair.npz", (np.int8([1]), np.eye(2)))
    same(np.load(tmp_path / "pair.npz")["arr_1"], np.eye(2))
    for odd in np.float32(3), np.zeros((0, 2)):
        dynhlo.save_arrays(tmp_path / "odd.npy", odd)
        same(dynhlo.load_arrays(tmp_path / "odd.npy")["arr_0"], odd, strict=True)
    np.save(tmp_path / "x.npy", np.asfortranarray([[1, 2], [3, 4]]))
    same(dynhlo.load_arrays(tmp_path / "x.npy")["arr_0"], [[1, 2], [3, 4]])

    f = dynhlo.trace(lambda x, w: x * w, "f32[]", "f32[2]")
    same(f(3, **dynhlo.load_arguments(f, tmp_path / "w.safetensors", cast=True)), [3, 6])
    with pytest.raises(dynhlo.InvalidError, match="f64"):
        dynhlo.load_arguments(f, tmp_path / "w.safetensors")


def test_a_loaded_file_may_be_rewritten(tmp_path):
    path, x = tmp_path / "x.npy", np.ones(1 << 21, np.float32)
    np.save(path, x)
    np.save(path, dynhlo.load_arrays(path)["arr_0"])
    loaded = dynhlo.load_arguments(dynhlo.trace(lambda x: x, x), path)
    np.save(path, -x)
    same(loaded["x"], x)


def test_mapping_is_a_choice(tmp_path):
    path, x = tmp_path / "x.npy", np.ones(1 << 21, np.float32)
    np.save(path, x)
    same(dynhlo.load_arrays(path, map=True, read_memory_limit=x.nbytes // 2)["arr_0"], x)
    with pytest.raises(dynhlo.LimitError):
        dynhlo.load_arrays(path, read_memory_limit=x.nbytes // 2)


def test_names_that_match_nothing_are_refused(tmp_path):
    np.savez(tmp_path / "p.npz", bias=np.float32([1]), weight=np.float32([5]))
    f = dynhlo.trace(lambda w, b: w - b, "f32[1]", "f32[1]")
    with pytest.raises(dynhlo.InvalidError, match="bias, weight; the parameters are w, b"):
        dynhlo.load_arguments(f, tmp_path / "p.npz")


def test_snapshots(tmp_path):
    dynhlo.save_snapshot(tmp_path / "case.pb", dynhlo.load(ADD), [[1], [2]], [3])
    module, arguments, result = dynhlo.load_snapshot(tmp_path / "case.pb")
    same(module(*arguments), result, strict=True)


def test_a_notebook_gets_the_graph_or_else_the_text(monkeypatch):
    module = dynhlo.load(ADD)
    if shutil.which("dot"):
        assert "<svg" in module._repr_mimebundle_()["image/svg+xml"]
    monkeypatch.setenv("PATH", "")
    assert module._repr_mimebundle_() == {"text/plain": module.text()}


def test_keywords_pass_over_a_name_that_parameters_share():
    f = dynhlo.load("""ENTRY f {
        arg0.1 = f32[] parameter(0), metadata={op_name="XLA_Args"}
        arg1.2 = f32[] parameter(1), metadata={op_name="XLA_Args"}
        difference = subtract(arg0.1, arg1.2) }""")
    same(f(arg1=1, arg0=5), 4)
    with pytest.raises(dynhlo.InvalidError, match="arg1 is f32"):
        f(1, np.zeros((), np.float64))


def test_transforms_keep_the_keywords():
    f = dynhlo.load("""
        func.func @main(%a: tensor<f32> loc("w"), %b: tensor<f32> loc("x")) -> tensor<f32> {
          %y = stablehlo.multiply %a, %b : tensor<f32>
          return %y : tensor<f32> }""")
    same(dynhlo.vmap(dynhlo.grad(f, "w"), 2)(x=[3, 4], w=[1, 2]), ([3, 8], [3, 4]))
    same(dynhlo.jacobian(f, "x")(x=3, w=2), 2)


def test_an_entry_of_a_foreign_type_matters_only_to_its_parameter(tmp_path):
    f, x = dynhlo.trace(lambda x: x, "s32[2]"), np.int32([1, 2])
    np.savez(tmp_path / "a.npz", x=x, name="resnet", notes=np.array([None]))
    assert f(**dynhlo.load_arguments(f, tmp_path / "a.npz")).tolist() == [1, 2]
    with pytest.raises(dynhlo.UnsupportedError, match="name.npy"):
        dynhlo.load_arrays(tmp_path / "a.npz")
    np.savez(tmp_path / "named.npz", x="resnet")
    np.savez(tmp_path / "numbered.npz", "resnet", x)
    for name in "named.npz", "numbered.npz":
        with pytest.raises(dynhlo.UnsupportedError, match="not an HLO element type"):
            dynhlo.load_arguments(f, tmp_path / name)
    table = b"""{"x": {"dtype": "I32", "shape": [2], "data_offsets": [0, 8]},
                 "new": {"dtype": "F5", "shape": [0], "data_offsets": [8, 8]}}"""
    (tmp_path / "a.safetensors").write_bytes(len(table).to_bytes(8, "little") + table + x.tobytes())
    assert list(dynhlo.load_arguments(f, tmp_path / "a.safetensors")) == ["x"]


def test_a_plan_shows_fused_ops():
    plan = dynhlo.trace(lambda x: abs(x) / x, "f32[<=900]").plan()
    assert "= elementwise [t" in plan and "v2 = divide v1, v0 -> a" in plan
