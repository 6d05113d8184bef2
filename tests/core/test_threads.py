import threading

import pytest

from napari_morphlearn.core.threads import spread


@pytest.fixture(autouse=True)
def three_threads(monkeypatch):
    monkeypatch.setenv("MORPHLEARN_THREADS", "3")


def test_spread_keeps_the_order_and_uses_every_thread():
    together = threading.Barrier(3, timeout=60)

    def work(number):
        together.wait()
        return spread(lambda part: (number, part, threading.get_ident()), "ab")

    results = spread(work, range(6))
    assert [[part[:2] for part in parts] for parts in results] == [
        [(number, "a"), (number, "b")] for number in range(6)
    ]
    assert all(first[2] == second[2] for first, second in results)


def test_spread_raises_an_error_and_works_again():
    with pytest.raises(ZeroDivisionError):
        spread(lambda number: 1 / number, [3, 2, 1, 0, 5])
    assert spread(abs, [-1, -2]) == [1, 2]
