"""Fixed work for bench/gate.py, with a fifth of it in one function. A comment."""

HOT_PERCENT = 100
USES_HELPER = 0
NUMBERS = list(range(1000))


def parse() -> None:
    for _ in range(200):
        sum(NUMBERS)


def helper() -> None:
    for _ in range(200):
        sum(NUMBERS)


def emit() -> None:
    if USES_HELPER:
        return helper()
    for _ in range(200):
        sum(NUMBERS)


def hot() -> None:
    for _ in range(HOT_PERCENT):
        sum(NUMBERS)


for _ in range(200):
    parse()
    hot()
    emit()
