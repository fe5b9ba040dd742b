"""Charts, in the terminal or in a file."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from xshell.charts import KINDS
from xshell.consultation import Consultation
from xshell.files import write_file
from xshell.shell.arguments import (
    backend_option,
    lang_option,
    one_of,
    output_option,
    reading_of,
    reading_options,
)
from xshell.shell.command import command
from xshell.shell.commands.consult import volunteer
from xshell.shell.results import Notice, Plot, Result, Text
from xshell.shell.session import Session


@command(
    "Analysing",
    "plot",
    "plot -o network.png",
    "plot known --answer feathers=yes --answer beak=yes",
    "plot fit --cases cases.csv",
    "plot surface --input wind --input rain -o surface.svg",
    on_kb=True,
    completes="names",
)
@click.argument("kind", type=one_of(*KINDS), required=False, metavar="[KIND]")
@click.option("--goal", "goals", metavar="C", multiple=True, help="Only this conclusion, or this option.")
@click.option(
    "--input", "inputs", metavar="NAME", multiple=True, help="An input to draw, or an axis of a surface."
)
@click.option("--answer", "given", metavar="NAME=VALUE", multiple=True, help="An answer, for this plot only.")
@click.option("--cases", metavar="CASES", help="The table to compare with.")
@click.option("--row", type=click.IntRange(1), metavar="N", help="Consult for this row of --cases first.")
@click.option("--before", metavar="OLD.kb", help="An older version, whose sets are drawn too.")
@click.option("--train", metavar="CASES", help="Train a copy first, and plot that. It is not kept.")
@click.option("--method", metavar="NAME", help="With --train, as for `train`.")
@click.option("--epochs", type=click.IntRange(1), metavar="N", help="With --train, as for `train`.")
@click.option("--rate", type=float, metavar="R", help="With --train, as for `train`.")
@click.option("--seed", type=click.IntRange(0), metavar="N", help="With --train, as for `train`.")
@lang_option("The language of the labels; by default the file's own.")
@output_option("Write a picture, as .png or .svg.")
@backend_option
@reading_options
def plot(
    session: Session,
    kind: str | None,
    goals: tuple[str, ...],
    inputs: tuple[str, ...],
    given: tuple[str, ...],
    cases: str | None,
    row: int | None,
    before: str | None,
    train: str | None,
    lang: str | None,
    output: str | None,
    force: bool,
    backend: str | None,
    **options: Any,
) -> Iterator[Result]:
    """Draw the network, a consultation, a training or a fit.

    KIND is one of these. With none, it draws the network or the tree, or what the options call for.

    network: the neurons or rules, with the answers highlighted.

    weights: every weight, as a table.

    known: KNOWN against UNKNOWN, answer by answer.

    inference: each fuzzy rule's memberships, strength and output, and the result.

    learning: the loss over the epochs of the last training.

    sets: the fuzzy sets, before and after training.

    rules: the weights of Mamdani rules over the epochs.

    fit: the conclusions against a table's right answers.

    fuzzifier: the Kohonen map, its histograms and their filter, and the sets.

    surface: a conclusion over two inputs.

    tree: a fuzzy tree, with the paths that the answers take.
    """
    from xshell.charts.plotting import plotted, scene_of

    cases, train = (session.table(table) if table else None for table in (cases, train))
    old = session.read_kb(before) if before else None
    scene = scene_of(
        Path(session.name).name, session.consultation, session.trained, goals, inputs, old, backend
    )
    path = session.writable(output, force, ".png", ".svg") if output else None
    volunteered = Consultation(scene.kb, scene.consultation.backend)
    yield from volunteer(volunteered, given)
    language = lang or session.wanted_language
    training = {name: options[name] for name in ("method", "epochs", "rate", "seed")}
    chart, offer = session.watched(
        plotted, scene, kind, volunteered.answers, cases, row, train, training, reading_of(options), language
    )
    if path:
        from xshell.charts.pictures import picture

        content, lacks_letters = picture(chart, path.suffix[1:].lower())
        write_file(path, content)
        yield Text(f"Wrote {path}.")
        if lacks_letters:
            yield Notice("No font here has all of its letters. An .svg leaves them to the viewer's fonts.")
    else:
        yield Plot(chart)
    if offer:
        yield Text(offer, "faint")
