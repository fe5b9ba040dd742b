"""50 people on `xshell serve`, on loopback, and its top rate beside a bare FastAPI route. Needs Linux.

python benchmarks/web.py [SECONDS FOR EACH PART]
"""

import asyncio
import json
import os
import random
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from html import unescape
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import xshell
from xshell.knowledge.statements import Ask

PEOPLE = 50
KBS = {name: xshell.load(name) for name in ("car-start", "soybean")}
SERVE = ["-m", "xshell", "serve", *KBS, "--port", "0", "--no-browser"]
BARE = """
from fastapi import FastAPI
from xshell.web import server
site = FastAPI()
site.state.bases = {}
@site.post("/{name}")
async def bare(name: str): return name
listener = server.listen("127.0.0.1", 0)
print(server.address(listener), flush=True)
server.run(site, listener)
"""


@dataclass
class Tally:
    seconds: list[float] = field(default_factory=list)
    errors: int = 0
    mixed_up: int = 0


@contextmanager
def started(arguments: list[str]) -> Iterator[tuple[int, int]]:
    """The process and port of a server."""
    with subprocess.Popen([sys.executable, *arguments], stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.pid, urlsplit(process.stdout.readline().split()[-1]).port
        finally:
            process.kill()


def megabytes(pid: int) -> float:
    return int(re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


async def post(port: int, name: str, fields: dict[str, str], tally: Tally) -> dict[str, str]:
    """The hidden fields of the page that comes back. A bare socket leaves the cores to the server."""
    start, body = time.perf_counter(), urlencode(fields)
    head = f"POST /{name} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\nContent-Length: {len(body)}"
    try:
        async with asyncio.timeout(15):
            reader, writer = await asyncio.open_connection("127.0.0.1", port)
            writer.write(f"{head}\r\n\r\n{body}".encode())
            page = (await reader.read()).decode()
            writer.close()
    except OSError:
        page = ""
    tally.seconds.append(time.perf_counter() - start)
    tally.errors += not page.startswith("HTTP/1.1 200")
    return {key: unescape(text) for key, text in re.findall(r'"hidden" name="(\w+)" value="([^"]*)"', page)}


def reply(rng: random.Random, ask: Ask) -> tuple[object, dict[str, str]]:
    """An answer, and its fields. Most yes/no answers are no, which makes the consultations longer."""
    if rng.random() < 0.1:
        return None, {"answer": ""}
    if ask.range:
        number = round(rng.uniform(*ask.limits))
        return number, {"typed": str(number)}
    word = rng.choice(ask.options or ["yes", "no", "no", "no"])
    return word if ask.options else word == "yes", {"answer": word}


async def person(port: int, seed: int, pause: float, end: float, tally: Tally) -> None:
    rng, name = random.Random(seed), [*KBS][seed % 2]
    due, fields, answers = time.perf_counter() + pause * rng.random(), {}, {}
    while max(due, time.perf_counter()) < end:
        await asyncio.sleep(due - time.perf_counter())
        due += pause
        fields = await post(port, name, fields, tally)
        tally.mixed_up += "answers" in fields and json.loads(fields["answers"]) != answers
        if asked := fields.get("question"):
            answers[asked], controls = reply(rng, KBS[name].inputs[asked])
            fields |= controls
        else:
            fields, answers = {}, {}


async def slow_person(port: int, end: float, tally: Tally) -> None:
    """Asks for the costliest page again and again: the print view, which tries every other answer."""
    unknown = dict.fromkeys(KBS["car-start"].inputs)
    while time.perf_counter() < end:
        await post(port, "car-start", {"answers": json.dumps(unknown), "show": "print"}, tally)


async def crowd(port: int, seconds: float, pause: float, slow: Tally | None = None) -> Tally:
    tally, end, first = Tally(), time.perf_counter() + seconds, random.randrange(10**6)
    people = [person(port, first + n, pause, end, tally) for n in range(PEOPLE)]
    await asyncio.gather(*people, *([slow_person(port, end, slow)] if slow else []))
    return tally


def measure(
    title: str, server: tuple[int, int], seconds: float, pause: float, slow: Tally | None = None
) -> None:
    pid, port = server
    before, cpu, start = megabytes(pid), cpu_seconds(pid), time.perf_counter()
    tally = asyncio.run(crowd(port, seconds, pause, slow))
    rate, cuts = len(tally.seconds) / (time.perf_counter() - start), statistics.quantiles(tally.seconds, n=20)
    print(
        f"{title:24} {rate:5.0f} pages/s, median {1000 * cuts[9]:4.0f} ms, p95 {1000 * cuts[18]:4.0f} ms, "
        f"CPU {1000 * (cpu_seconds(pid) - cpu) / len(tally.seconds):.1f} ms a page, "
        f"{tally.errors} errors, {tally.mixed_up} mixed up, memory {before:.1f} to {megabytes(pid):.1f} MB"
    )


def main(seconds: float) -> None:
    random.seed(0)
    with started(SERVE) as server:
        measure("warming up", server, 2 * seconds, pause=0)
        measure("an answer a second", server, seconds, pause=1)
        measure("top rate", server, seconds, pause=0)
        measure("beside a slow request", server, seconds, pause=1, slow=(slow := Tally()))
        print(f"The slow request took {statistics.median(slow.seconds):.2f} s, with {slow.errors} errors.")
    with started(["-c", BARE]) as server:
        measure("bare FastAPI, top rate", server, seconds, pause=0)


if __name__ == "__main__":
    main(float(sys.argv[1]) if sys.argv[1:] else 20)
