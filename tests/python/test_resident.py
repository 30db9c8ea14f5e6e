"""Resident arrays and donation."""

import collections
import copy
import pickle
import threading

import ml_dtypes
import numpy as np
import pytest

import dynhlo
from dynhlo import ops

ENGINES = ["fast", "reference"]

SET_ROW = """
    HloModule set_row, input_output_alias={ {1}: (0, {}, may-alias) }
    ENTRY main {
      table = f32[100,32] parameter(0)
      row = f32[1,32] parameter(1)
      at = s32[] parameter(2)
      zero = s32[] constant(0)
      new = dynamic-update-slice(table, row, at, zero)
      ROOT both = tuple(table, new)
    }"""


def address(array):
    return np.asarray(array).ctypes.data


def appender(axis, **options):
    cache, rows = ["3", "4"], ["3", "4"]
    cache.insert(axis, "<=500")
    rows.insert(axis, "<=8")
    shapes = (f"f32[{','.join(dims)}]" for dims in (cache, rows))

    def append(cache, rows):
        cache = ops.concat_in_dim([cache, rows], axis)
        return cache.sum(), cache

    return dynhlo.trace(append, *shapes).donating("cache").with_options(**options)


def test_put_copies_each_array_of_a_tree():
    Pair = collections.namedtuple("Pair", "first second")
    matrix = np.arange(12, dtype=">f4").reshape(3, 4).T[::-1]
    bytes_ = np.ones(3, ml_dtypes.int4)
    tree = dynhlo.put({"z": [matrix, None, 0.5], "a": Pair(np.float32(2), bytes_)})
    assert list(tree) == ["z", "a"] and tree["z"][1:] == [None, 0.5]
    for got, want in (tree["z"][0], matrix), (tree["a"].first, 2), (tree["a"].second, bytes_):
        assert type(got) is dynhlo.Resident and got.shape == np.shape(want)
        np.testing.assert_array_equal(np.asarray(got), want)
    assert dynhlo.put(tree)["z"][0] is tree["z"][0]
    assert repr(tree["z"][0]) == "<Resident f32[4,3]>"


def test_a_resident_array_is_immutable_and_reads_as_numpys_do():
    source = np.float32([1, 2, 3])
    x = dynhlo.put(source)
    source[0] = 9
    assert (x * 2).tolist() == [2, 4, 6] and x[1] == 2 and len(x) == 3 and x.nbytes == 12
    with pytest.raises(ValueError):
        np.asarray(x).flags.writeable = True
    with pytest.raises(TypeError):
        x += 1
    np.array(x)[0] = 7
    for engine in ENGINES:
        dynhlo.trace(lambda x: x, "f32[3]").with_options(engine=engine)(x)[0] = 7
    for same in x, pickle.loads(pickle.dumps(x)), copy.deepcopy(x):
        assert np.asarray(same).tolist() == [1, 2, 3]
    with pytest.raises(dynhlo.InvalidError, match="the types differ"):
        dynhlo.trace(lambda x: x, "s32[3]")(x)


@pytest.mark.parametrize("engine", ENGINES)
def test_a_donated_array_is_consumed_and_its_result_is_resident(engine):
    f, row = dynhlo.load(SET_ROW, engine=engine), np.ones((1, 32), np.float32)
    table = dynhlo.put(np.zeros((100, 32), np.float32))
    old, new = f(table, row, 5)
    assert type(old) is np.ndarray and not old.any()
    assert type(new) is dynhlo.Resident and np.sum(new) == np.sum(new[5]) == 32
    assert table.is_consumed
    for use in np.asarray, dynhlo.put, len, lambda table: f(table, row, 0):
        with pytest.raises(dynhlo.InvalidError, match="was consumed"):
            use(table)


def test_the_result_has_the_donated_memory_unless_numpy_still_views_it():
    f = dynhlo.trace(lambda x: x + 1, "f32[300]").donating(0)
    x = dynhlo.put(np.zeros(300, np.float32))
    memory = address(x)
    x = f(f(x))
    assert address(x) == memory
    view = np.asarray(x)
    x = f(x)
    assert set(view) == {2} and set(np.asarray(x)) == {3}


@pytest.mark.parametrize("engine", ENGINES)
def test_numpys_arrays_are_never_written_or_kept(engine):
    f = dynhlo.trace(lambda x, y: (y, x + 1), "f32[300]", "f32[300]").donating(0, 1)
    f, x = f.with_options(engine=engine), np.zeros(300, np.float32)
    assert type(f(x, x)[1]) is np.ndarray
    same, _ = f(dynhlo.put(x), x)
    _, more = f(x, dynhlo.put(x))
    assert not x.any()
    x[:] = 5
    assert not np.any(same) and set(np.asarray(more)) == {1}


def test_only_the_aliased_part_of_a_tuple_is_consumed():
    f = dynhlo.load("""
        HloModule m, input_output_alias={ {}: (0, {1,0}, may-alias) }
        ENTRY main {
          p = (f32[300], (f32[300])) parameter(0)
          a = get-tuple-element(p), index=0
          inner = get-tuple-element(p), index=1
          b = get-tuple-element(inner), index=0
          square = multiply(a, a)
          ROOT sum = add(b, square)
        }""")
    a, b = dynhlo.put([np.full(300, 3, np.float32)] * 2)
    total = f((a, (b,)))
    assert b.is_consumed and set(np.asarray(a)) == {3} and set(np.asarray(total)) == {12}


@pytest.mark.parametrize("engine", ENGINES)
def test_a_refused_call_consumes_nothing_and_a_failed_one_consumes_all(engine):
    f = dynhlo.trace(lambda x, i: x + x[i], "f32[<=300]", "s32[]").donating("x")
    f, x = f.with_options(engine=engine), dynhlo.put(np.ones(200, np.float32))
    for wrong in "text", np.zeros(2, np.int32), dynhlo.put(np.zeros(2, np.int32)):
        with pytest.raises((TypeError, dynhlo.InvalidError)):
            f(x, wrong)
    assert np.sum(x) == 200
    y = f(x, 0)
    with pytest.raises(dynhlo.RunError):
        f(y, 250)
    z = dynhlo.put(np.ones(200, np.float32))
    with pytest.raises(dynhlo.CancelledError):
        f.with_options(should_stop=lambda: True)(z, 0)
    assert y.is_consumed and z.is_consumed


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("axis", [0, 1, 2])
def test_a_cache_grows_from_nothing_along_any_axis(axis, engine):
    f, random = appender(axis, engine=engine), np.random.default_rng(axis)
    want = np.zeros(np.insert([3, 4], axis, 0), np.float32)
    cache = dynhlo.put(want)
    for step in range(60):
        rows = np.float32(random.integers(9, size=np.insert([3, 4], axis, random.integers(9))))
        want = np.concatenate([want, rows], axis)
        np.testing.assert_array_equal(f(want, rows)[1], np.concatenate([want, rows], axis))
        total, cache = f(cache, rows)
        assert total == want.sum() and cache.shape == want.shape
        if step % 7 == 0:
            np.testing.assert_array_equal(cache, want)
    np.testing.assert_array_equal(
        dynhlo.trace(lambda x: -x, f.entry.parameters[0].shape)(cache), -want
    )


def test_the_choice_is_saved_with_the_module():
    f = pickle.loads(pickle.dumps(dynhlo.load(appender(0).donating(0).text())))
    cache = dynhlo.put(np.zeros((0, 3, 4), np.float32))
    f(cache, np.ones((1, 3, 4), np.float32))
    assert cache.is_consumed
    with pytest.raises(dynhlo.InvalidError, match="no parameter"):
        f.donating("weights")


def test_stablehlo_keeps_the_choice_too():
    f = dynhlo.trace(lambda x, y: x + y, "f32[2]", "f32[2]").donating("y")
    x, y = dynhlo.put([np.ones(2, np.float32)] * 2)
    assert type(dynhlo.load(f.stablehlo())(x, y)) is dynhlo.Resident
    assert y.is_consumed and not x.is_consumed


def test_a_call_that_reads_an_array_does_not_see_another_thread_donate_it():
    entered, donated = threading.Event(), threading.Event()

    def wait(x):
        entered.set()
        assert donated.wait(60)
        return x

    reader = dynhlo.trace(
        lambda x, y: x + ops.custom_call("wait", [y], "f32[]"), "f32[300]", "f32[]"
    )
    reader, read = reader.with_options(custom_calls={"wait": wait}), []
    x = dynhlo.put(np.zeros(300, np.float32))
    thread = threading.Thread(target=lambda: read.append(reader(x, 0)))
    thread.start()
    assert entered.wait(60)
    more = dynhlo.trace(lambda x: x + 1, "f32[300]").donating(0)(x)
    donated.set()
    thread.join()
    assert not read[0].any() and np.all(more == 1)
