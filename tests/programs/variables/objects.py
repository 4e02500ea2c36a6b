"""Variables of every kind, in a thread that waits while it handles an exception."""
import os
import sys


class Settings:
    def __init__(self):
        self.rate = 0.01
        self.gone = 1
        self.layers = [64, 32]
        del self.gone


class Output:
    def __enter__(self):
        return self

    def __exit__(self, *exception):
        close(self)


class BatchWasNotWhatTheModelExpectedError(ValueError):
    pass


def close(output):
    os.write(1, b"ready\n")
    os.read(os.pipe()[0], 1)


def check(batch):
    raise BatchWasNotWhatTheModelExpectedError("hunter" + str(batch))


def train(step, captured, *rest, flag=True, **options):
    def inner():
        return captured, total

    total = -2**70
    zero, nothing, ratio, wave = 0, None, 1 / 3, 1.5 - 2j
    text = "it's\0 \x1b[31m größe 計算"
    raw = b"\xff\x00a"
    many = list(range(100))
    nested = {"a": (1,), 2: [[[[5]]]]}
    members = {1, 2}
    settings = Settings()
    opened = Settings()
    vars(opened)["extra"] = False
    if "numpy" in sys.argv:
        import numpy
        field = numpy.arange(12.0).reshape(3, 4).T[::-1]
        small = numpy.array([-1, 2], dtype="int16")
        scalar = numpy.float32(0.1)
    with Output():
        check(2)
    unset = 1
    return unset, locals()


def spin():
    os.write(1, b"ready\n")
    turn = 1000
    while True:
        turn += 1
        pair = [turn + 0, str(turn)]
        len(pair)


EPOCHS = 30
spin() if "spin" in sys.argv else train(812, "kept", 1, 2, mode="fast")
