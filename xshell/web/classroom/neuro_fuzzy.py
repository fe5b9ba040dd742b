"""Neuro-fuzzy training, epoch by epoch: XOR's rules being pruned, and ANFIS's sets and fit."""

from collections.abc import Callable
from functools import cache, partial
from itertools import islice

from fastapi import HTTPException, Request, Response
from pydantic import Field

from xshell import api
from xshell.cases.matching import read_cases
from xshell.cases.reading import Reading
from xshell.charts.data import fit, sets, training
from xshell.charts.panels import Curves, Strips
from xshell.charts.pictures import training as sketches
from xshell.charts.pictures.sketch import Sketch
from xshell.charts.scene import Scene
from xshell.consultation import Consultation
from xshell.engines import load
from xshell.evaluation.score import score
from xshell.files import bundled
from xshell.i18n import N_, _
from xshell.knowledge.editing import replaced
from xshell.learning.neurofuzzy.anfis import Sugeno, hybrid
from xshell.learning.neurofuzzy.sample import sample_of
from xshell.learning.options import Options
from xshell.progress import Trained
from xshell.text import figure
from xshell.web.classroom.view import State, posted, rendered

EPOCHS = 100
ANFIS_NOTE = N_("Each epoch fits the formulas by least squares, then moves the sets from their dashed start.")

Snapshot = Callable[[int], tuple[Sketch, str, float]]  # after an epoch: the picture, a note and the RMSE


class Controls(State):
    epoch: int = Field(default=0, ge=0, le=EPOCHS)


@cache
def _pruning(name: str) -> Snapshot:
    start, table = load(bundled(".kb")[name]), bundled(".csv")["xor"]
    trained = api.train_result(start, table, epochs=EPOCHS)
    scene = Scene("", Consultation(trained.kb), trained=trained)
    losses = score(start, read_cases(start, table, Reading())).rmse or 0, *trained.losses

    def snapshot(epoch: int) -> tuple[Sketch, str, float]:
        _title, [strips], notes, _language = training.rules_chart(scene)
        assert isinstance(strips, Strips)
        note = notes[0] if notes else _("Training lowers the weight of a wrong rule, and then drops it.")
        return sketches.strips(strips, epoch), note, losses[epoch]

    return snapshot


@cache
def _anfis(count: int) -> Snapshot:
    table = bundled(".csv")["trajectory"]
    start = api.learn_result(table, model="anfis", method="hybrid", shape="bell", sets=count, epochs=1).start
    assert start
    cases = read_cases(start, table, Reading())
    sample = sample_of(cases, Options())
    network = Sugeno(start, sample)
    fits = list(islice(hybrid(network), EPOCHS))
    losses = tuple(sample.rmse(each.loss) for each in fits)
    whole = Scene("", Consultation(start), trained=Trained(start, losses=losses))
    rows, expected = cases.rows.astype(float), sample.targets[0].y[0]

    def snapshot(epoch: int) -> tuple[Sketch, str, float]:
        kb = replaced(start, network.sets.sets, network.sets.written(fits[epoch - 1].parameters))
        panels = [
            *sets.chart(Scene("", Consultation(kb), before=start)).panels,
            fit.row_by_row("y", rows, expected, fits[epoch - 1].solutions[0].outputs[0]),
            *training.losses_chart(whole).panels,
        ]
        sketch = sketches.anfis([panel for panel in panels if isinstance(panel, Curves)], epoch)
        return sketch, _(ANFIS_NOTE), losses[epoch - 1]

    return snapshot


EXAMPLES = {  # the title, the training and its first epoch
    "xor-5-rules": (N_("XOR, 5 rules"), partial(_pruning, "xor-5-rules"), 0),
    "xor-8-rules": (N_("XOR, 8 rules"), partial(_pruning, "xor-8-rules"), 0),
    "anfis-4": (N_("ANFIS, 4 rules"), partial(_anfis, 2), 1),
    "anfis-9": (N_("ANFIS, 9 rules"), partial(_anfis, 3), 1),
}


async def view(request: Request, example: str = "xor-5-rules") -> Response:
    state = await posted(request, Controls)
    if example not in EXAMPLES:
        raise HTTPException(404)
    _title, train, first = EXAMPLES[example]

    def values() -> dict[str, object]:
        sketch, note, rmse = train()(epoch := max(state.epoch, first))
        shown = {"epoch": epoch, "sketch": sketch, "note": note, "rmse": figure(rmse, 3), "last": EPOCHS}
        return shown | {"example": example, "titles": {name: _(own[0]) for name, own in EXAMPLES.items()}}

    return await rendered(request, "neuro-fuzzy", values, is_long=request.method == "GET")  # which may train
