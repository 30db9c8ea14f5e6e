"""What test_pjrt.py runs, with dynhlo as JAX's default backend and XLA as its second."""

import signal
from concurrent.futures import ThreadPoolExecutor

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.experimental import checkify, io_callback, serialize_executable

RANDOM = np.random.default_rng(0)


def test_both_backends_are_there():
    assert "dynhlo" in jnp.zeros(1).device.client.platform_version
    assert "dynhlo" not in jax.devices("cpu")[0].client.platform_version


def test_training_agrees_with_xla():
    def loss(w, x):
        h = jax.lax.scan(lambda h, row: (jnp.tanh(h @ w + row), None), x[0], x)[0]
        return (h**2).sum() + jnp.linalg.svd(w, compute_uv=False)[0]

    def train(key):
        w, x = jax.random.normal(key, (2, 8, 8)) / 3
        return jax.lax.fori_loop(0, 5, lambda _, w: w - 0.05 * jax.grad(loss)(w, x), w)

    ours = jax.jit(train)(jax.random.key(1))
    theirs = jax.jit(train)(jax.device_put(jax.random.key(1), jax.devices("cpu")[0]))
    assert ours.device.client is not theirs.device.client
    np.testing.assert_allclose(ours, theirs, atol=1e-5)


@pytest.mark.parametrize("dtype", [bool, np.uint8, jnp.int4, jnp.bfloat16, np.complex64])
def test_arrays_come_back_from_any_strides(dtype):
    whole = RANDOM.integers(-4, 4, (3, 4, 37)).astype(dtype)
    turned = whole.T, whole.swapaxes(1, 2), whole.reshape(37, 12).T, whole.reshape(37, 12)[::-1].T
    repeated = np.broadcast_to(whole[0, 0], (2, 37))
    for x in whole, *turned, whole[::-1, 1:, ::2], whole[:0], repeated:
        np.testing.assert_array_equal(jax.jit(jnp.flip)(x), np.flip(x))


def test_numpy_and_dlpack_read_in_place():
    x = jnp.arange(4.0)
    views = np.asarray(x), np.from_dlpack(x)
    assert [view.ctypes.data for view in views] == [x.unsafe_buffer_pointer()] * 2
    assert jnp.copy(x).unsafe_buffer_pointer() != x.unsafe_buffer_pointer()
    del x
    assert [view.tolist() for view in views] == [[0, 1, 2, 3]] * 2


def test_donation_spares_what_others_can_see():
    step = jax.jit(lambda x: x.at[0].add(1), donate_argnums=0)
    x = jnp.zeros(4096)
    same_memory = x.reshape(64, 64)
    y = step(x)
    assert x.is_deleted() and same_memory.sum() == 0
    seen = np.asarray(y)
    assert step(y)[0] == 2 and seen[0] == 1


def test_a_donated_array_is_updated_in_its_own_memory():
    x = jnp.arange(65536.0)
    address = x.unsafe_buffer_pointer()
    y = jax.jit(lambda x: x.at[3].set(-1), donate_argnums=0)(x)
    assert y.unsafe_buffer_pointer() == address and y[2:5].tolist() == [2, -1, 4]


def test_ahead_of_time():
    compiled = jax.jit(lambda x: x * 3).lower(jnp.ones(5)).compile()
    assert "multiply" in compiled.as_text()
    assert compiled.memory_analysis().argument_size_in_bytes == 20
    assert jax.profiler.device_memory_profile(backend="dynhlo")
    loaded = serialize_executable.deserialize_and_load(
        *serialize_executable.serialize(compiled), backend="dynhlo"
    )
    assert loaded(jnp.ones(5)).tolist() == [3] * 5


def test_callbacks(capsys):
    seen = []

    def body(x, _):
        jax.debug.print("x={}", x, ordered=True)
        io_callback(lambda x: seen.append(int(x)), None, x, ordered=True)
        return jax.pure_callback(lambda a, b: np.asarray(jnp.add(a, b)), x, x, x), None

    assert jax.jit(lambda x: jax.lax.scan(body, x, length=3)[0])(1) == 8
    jax.effects_barrier()
    assert seen == [1, 2, 4] and capsys.readouterr().out == "x=1\nx=2\nx=4\n"


def test_errors():
    def refuse(x):
        raise ValueError("not today")

    with pytest.raises(jax.errors.JaxRuntimeError, match="not today"):
        jax.jit(lambda x: jax.pure_callback(refuse, x, x))(1.0)
    with pytest.raises(jax.errors.JaxRuntimeError, match="no_such_target"):
        jax.ffi.ffi_call("no_such_target", jnp.ones(2))(jnp.ones(2))
    checked = jax.jit(checkify.checkify(lambda x, i: x[i], checkify.index_checks))
    assert "out-of-bounds" in checked(jnp.ones(3), 5)[0].get()


def test_threads():
    w = RANDOM.standard_normal((64, 64), np.float32)
    f, resident = jax.jit(lambda x, w: x @ w), jnp.asarray(w)
    inputs = [RANDOM.standard_normal((1 + i % 5, 64), np.float32) for i in range(100)]
    with ThreadPoolExecutor(4) as pool:
        for x, y in zip(inputs, pool.map(lambda x: f(x, resident), inputs), strict=True):
            np.testing.assert_allclose(y, x @ w, atol=1e-4)


def test_a_signals_handler_stops_a_run_only_if_it_raises():
    forever = jax.jit(lambda x, go: jax.lax.while_loop(lambda _: go, jnp.cos, x))
    calls = []

    def handler(number, frame):
        calls.append(number)
        if len(calls) % 3 == 0:
            raise KeyboardInterrupt
        signal.setitimer(signal.ITIMER_REAL, 0.05)

    assert forever(1.0, False) == 1
    before = signal.signal(signal.SIGALRM, handler)
    try:
        for _ in range(2):
            with pytest.raises(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_REAL, 0.05)
                forever(1.0, True)
    finally:
        signal.signal(signal.SIGALRM, before)
    assert len(calls) == 6 and forever(2.0, False) == 2
