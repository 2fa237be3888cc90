import threading

import pytest

import voxsift as vs
from voxsift.parallel import parallel, spans


def test_spans_cover_the_range_once():
    assert spans(7, 3) == [slice(0, 3), slice(3, 6), slice(6, 7)]
    assert spans(0, 3) == []


@pytest.mark.parametrize("threads", [1, 4, 100])
def test_outcomes_keep_their_order_in_nested_calls(set_threads, threads):
    set_threads(threads)
    rows = parallel(lambda row: parallel(lambda column: 10 * row + column, range(10)), range(100))
    assert [value for row in rows for value in row] == list(range(1000))


def test_an_error_on_another_thread_reaches_the_caller(set_threads):
    set_threads(2)
    caller, both = threading.current_thread(), threading.Barrier(2, timeout=60)

    def task(_):
        both.wait()
        if threading.current_thread() is not caller:
            raise KeyError("elsewhere")

    with pytest.raises(KeyError, match="elsewhere"):
        parallel(task, range(2))


def test_no_threads_is_refused(set_threads):
    with pytest.raises(vs.InputError):
        set_threads(0)
