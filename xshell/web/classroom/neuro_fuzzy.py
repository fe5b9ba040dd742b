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
from xshell.charts.scene import Scene
from xshell.consultation import Consultation
from xshell.engines import load
from xshell.evaluation.decide import score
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

Snapshot = Callable[[int], dict[str, object]]  # the page's values after an epoch


class Controls(State):
    epoch: int = Field(default=0, ge=0, le=EPOCHS)


@cache
def _pruning(name: str) -> Snapshot:
    start, table = load(bundled(".kb")[name]), bundled(".csv")["xor"]
    trained = api.train_result(start, table, epochs=EPOCHS)
    scene = Scene("", Consultation(trained.kb), trained=trained)
    losses = score(start, read_cases(start, table, Reading())).rmse or 0, *trained.losses

    def snapshot(epoch: int) -> dict[str, object]:
        _title, [strips], notes, _language = training.rules_chart(scene)
        assert isinstance(strips, Strips)
        note = notes[0] if notes else _("Training lowers the weight of a wrong rule, and then drops it.")
        return {
            "epoch": epoch,
            "sketch": sketches.strips(strips, epoch),
            "note": note,
            "rmse": figure(losses[epoch], 3),
        }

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

    def snapshot(epoch: int) -> dict[str, object]:
        now = fits[(epoch := max(epoch, 1)) - 1]
        kb = replaced(start, network.sets.sets, network.sets.written(now.parameters))
        panels = [
            *sets.chart(Scene("", Consultation(kb), before=start)).panels,
            fit.row_by_row(
                "y", cases.rows.astype(float), sample.targets[0].y[0], now.solutions[0].outputs[0]
            ),
            *training.losses_chart(whole).panels,
        ]
        sketch = sketches.anfis([panel for panel in panels if isinstance(panel, Curves)], epoch)
        return {"epoch": epoch, "sketch": sketch, "note": _(ANFIS_NOTE), "rmse": figure(losses[epoch - 1], 3)}

    return snapshot


EXAMPLES = {
    "xor-5-rules": (N_("XOR, 5 rules"), partial(_pruning, "xor-5-rules")),
    "xor-8-rules": (N_("XOR, 8 rules"), partial(_pruning, "xor-8-rules")),
    "anfis-4": (N_("ANFIS, 4 rules"), partial(_anfis, 2)),
    "anfis-9": (N_("ANFIS, 9 rules"), partial(_anfis, 3)),
}


async def view(request: Request, example: str = "xor-5-rules") -> Response:
    state = await posted(request, Controls)
    if example not in EXAMPLES:
        raise HTTPException(404)

    def values() -> dict[str, object]:
        titles, snapshot = (
            {name: _(title) for name, (title, _run) in EXAMPLES.items()},
            EXAMPLES[example][1](),
        )
        return {"example": example, "titles": titles, "last": EPOCHS, **snapshot(state.epoch)}

    return await rendered(
        request, "neuro-fuzzy", values, is_long=request.method == "GET"
    )  # a first visit trains
