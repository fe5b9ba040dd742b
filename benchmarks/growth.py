"""How each command's cost grows with its input: CPU time at a usual size and at ten times it. Needs POSIX.

python benchmarks/growth.py [--python] [SHAPE or JOB ...]

Each run is a forked process with the package already imported, so start-up does not flatter the ratio.
`--python` times the functions of the API in place of the commands.
"""

import gc
import importlib
import os
import pkgutil
import random
import resource
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import xshell
from xshell.terminal.main import cli

MAX_RATIO = 15
MAX_SECONDS = 120
MIN_SECONDS = 0.5  # a larger run that takes less is too short for its ratio to matter
ROWS = 50


def asks(count: int) -> list[str]:
    return [f"ask x{n}" for n in range(count)]


def premise(rng: random.Random, inputs: int, length: int) -> str:
    return " AND ".join(f"{rng.choice(['', 'NOT '])}x{n}" for n in rng.sample(range(inputs), length))


def wide(rng: random.Random, count: int) -> list[str]:
    return [*asks(count), "conclude y", "neuron y", *(f"{rng.uniform(-1, 1):.3f} x{n}" for n in range(count))]


def bands(rng: random.Random, count: int) -> list[str]:
    rules = (f"IF x > {n} AND x < {n}.5 THEN y" for n in range(count))
    return [f"ask x from 0 to {count}", "conclude y", *rules]


def lookup(rng: random.Random, count: int) -> list[str]:
    codes, options = (", ".join(f"{letter}{n}" for n in range(count)) for letter in "vo")
    rules = (f"IF x is v{n} THEN y is o{n}" for n in range(count))
    return [f"ask x one of {codes}", f"conclude y one of {options}", *rules]


def chain(rng: random.Random, count: int) -> list[str]:
    links = (f"IF h{n} THEN h{n + 1}" for n in range(count))
    return [*asks(2), "conclude y", f"IF h{count} THEN y", *links, "IF x0 THEN h0", "IF x1 THEN h0"]


def conjunctions(rng: random.Random, count: int) -> list[str]:
    return [*asks(60), "conclude y", *(f"IF {premise(rng, 60, 8)} THEN y" for _ in range(count))]


def branches(rng: random.Random, count: int) -> list[str]:
    lines = [f"ELSE IF x < {n + 2} THEN y is {'abc'[n % 3]}" for n in range(count)]
    return [f"ask x from 0 to {count + 2}", "conclude y one of a, b, c", "IF x < 1 THEN y is c", *lines]


def score(rng: random.Random, count: int) -> list[str]:
    lines = (f"  {rng.randint(1, 3)} {premise(rng, 30, rng.randint(1, 2))}" for _ in range(count))
    head = [*asks(30), "conclude y", f"conclude points from 0 to {3 * count}", "score points"]
    return [*head, *lines, f"IF points > {0.75 * count} THEN y"]


def mamdani(rng: random.Random, count: int) -> list[str]:
    names = [f"x{n}" for n in range(6)]
    lines = ["model mamdani", *(f"ask {name} from 0 to 4" for name in names), "conclude y from 0 to 4"]
    lines += [f"set {name} is s{n} gaussian (0.7, {n})" for name in [*names, "y"] for n in range(5)]
    for _ in range(count):
        parts = (f"{name} is s{rng.randrange(5)}" for name in rng.sample(names, 4))
        lines.append(f"IF {' AND '.join(parts)} THEN y is s{rng.randrange(5)}")
    return lines


def cell(rng: random.Random, variable) -> str:
    if variable.range:
        return f"{rng.uniform(*variable.limits):.2f}"
    return rng.choice(variable.options or ["yes", "no"])


def write_base(shape: Callable[[random.Random, int], list[str]], count: int) -> None:
    """A knowledge base, a version that lacks one line, and random cases."""
    rng = random.Random(0)
    lines = shape(rng, count)
    Path("base.kb").write_text("\n".join(lines))
    Path("other.kb").write_text("\n".join(lines[:-2] + lines[-1:]))
    kb = xshell.load("base.kb")
    variables = [*kb.inputs.values(), kb.conclusions["y"]]
    rows = [[v.name for v in variables], *([cell(rng, v) for v in variables] for _ in range(ROWS))]
    Path("cases.csv").write_text("\n".join(map(",".join, rows)))


def write_table(rows: int, columns: int, classes: int) -> None:
    rng, lines = random.Random(0), [",".join([*(f"x{n}" for n in range(columns)), "y"])]
    for _ in range(rows):
        numbers = [rng.random() for _ in range(columns)]
        level = (numbers[0] + numbers[1] * numbers[2] + rng.gauss(0, 0.01)) % 1
        lines.append(",".join([*(f"{number:.3f}" for number in numbers), f"k{int(level * classes)}"]))
    Path("cases.csv").write_text("\n".join(lines))


def first_row() -> dict[str, str]:
    names, cells = (line.split(",")[:-1] for line in Path("cases.csv").read_text().splitlines()[:2])
    return dict(zip(names, cells, strict=True))


def command(line: str, *typed: str) -> None:
    """Run a command line. If lines are typed, the first row's answers are given beforehand."""
    Path("typed").write_text("\n".join([*typed, ""]))
    os.dup2(os.open("typed", os.O_RDONLY), 0)
    answers = [f"--answer={name}={answer}" for name, answer in first_row().items() if typed]
    status = cli([*line.split(), *answers], standalone_mode=False)
    assert not status or line.startswith(("check", "diff"))  # which fail on what they find


def base() -> xshell.KnowledgeBase:
    return xshell.load("base.kb")


def answered() -> xshell.Consultation:
    return xshell.Consultation(base()).supposing(first_row())


def other_value() -> str:
    """A value that `y` does not have for the first row."""
    consultation = answered()
    kb, value = consultation.kb, consultation.finding("y").value
    values = kb.conclusions["y"].options or [s.label for s in kb.sets.get("y", [])]
    return next(v for v in values if v != value) if values else "no" if value else "yes"


def prompt(line: str) -> None:
    command("consult base.kb", line.format(other_value()) if "{}" in line else line)


def job(line: str, function: Callable[[], object]) -> tuple[Callable[[], object], Callable[[], object]]:
    return partial(prompt, line[2:]) if line.startswith("> ") else partial(command, line), function


BASE_JOBS = {
    "consult": job("> status", lambda: answered().summary()),
    "how": job("> how y", lambda: answered().how("y")),
    "why-not": job("> why-not y is {}", lambda: answered().why_not("y", other_value())),
    "what-if": job("> what-if", lambda: answered().what_if()),
    "teach": job(
        "> teach y is {}", lambda: xshell.teach(answered(), f"y is {other_value()}", lambda _: None)
    ),
    "show": job("show base.kb", lambda: xshell.show(base())),
    "check": job("check base.kb", lambda: xshell.check(base())),
    "rules": job("rules base.kb", lambda: xshell.rules(base())),
    "decide": job(
        "decide base.kb cases.csv", lambda: [d.reasons for d in xshell.decide(base(), "cases.csv")]
    ),
    "test": job("test base.kb cases.csv", lambda: xshell.test(base(), "cases.csv")),
    "coverage": job("test base.kb cases.csv --coverage", lambda: xshell.coverage(base(), "cases.csv")),
    "diff": job("diff base.kb other.kb", lambda: xshell.diff(base(), xshell.load("other.kb"))),
    "export": job("export base.kb -o out.dot --force", lambda: xshell.export(base(), "dot")),
    "plot": job("plot base.kb -o out.svg --force", lambda: xshell.plot(base())),
    "train": job("train base.kb cases.csv -o out.kb --force", lambda: xshell.train(base(), "cases.csv")),
}
TABLE_JOBS = {
    "learn": job("learn cases.csv -o out.kb --force", lambda: xshell.learn("cases.csv")),
    "compare": job("compare cases.csv", lambda: xshell.compare("cases.csv")),
    "network": job("network cases.csv -o out.kb --force", lambda: xshell.network("cases.csv")),
}
BASES = {
    wide: 200,
    bands: 200,
    lookup: 200,
    chain: 240,
    conjunctions: 100,
    branches: 50,
    score: 30,
    mamdani: 50,
}
SHAPES = {
    shape.__name__: (partial(write_base, shape), count, BASE_JOBS) for shape, count in BASES.items()
} | {
    "rows": (lambda count: write_table(count, 6, 3), 300, TABLE_JOBS),
    "columns": (lambda count: write_table(300, count, 3), 6, TABLE_JOBS),
    "classes": (lambda count: write_table(1000, 6, count), 5, TABLE_JOBS),
}


def seconds(work: Callable[[], object]) -> float | None:
    """The CPU time of some work, in a child process; None if it is refused, and infinity if it is stopped."""
    if not (child := os.fork()):
        resource.setrlimit(resource.RLIMIT_CPU, (MAX_SECONDS, MAX_SECONDS))
        for stream in (1, 2):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
        try:
            work()
            os._exit(0)
        finally:
            os._exit(1)
    _, status, usage = os.wait4(child, 0)
    return float("inf") if os.WIFSIGNALED(status) else None if status else usage.ru_utime + usage.ru_stime


def report(shape: str, names: list[str], through_python: bool) -> None:
    write, count, jobs = SHAPES[shape]
    names, runs = [name for name in jobs if name in (names or jobs)], []
    for size in (count, 10 * count):
        write(size)
        runs.append([seconds(jobs[name][through_python]) for name in names])
    for name, small, large in zip(names, *runs, strict=True):
        if small is None or large is None:
            print(f"{shape} {name}: refused at {count if small is None else 10 * count:,}", flush=True)
            continue
        mark = " (too steep)" if large > max(MIN_SECONDS, MAX_RATIO * small) else ""
        print(f"{shape} {name}: {small:.2f} s, {large:.2f} s, {large / small:.1f} times{mark}", flush=True)


if __name__ == "__main__":
    gc.set_threshold(50_000)  # as the program does
    for module in pkgutil.walk_packages(xshell.__path__, "xshell."):
        if not module.name.startswith(("xshell.web", "xshell.estimators")):
            importlib.import_module(module.name)
    chosen = [word for word in sys.argv[1:] if word in BASE_JOBS | TABLE_JOBS]
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for shape in [word for word in sys.argv[1:] if word in SHAPES] or SHAPES:
            report(shape, chosen, "--python" in sys.argv)
