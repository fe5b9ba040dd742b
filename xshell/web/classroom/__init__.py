"""The classroom: live views and lessons for a projector. Python computes, and the page only draws."""

from urllib.parse import quote

from fastapi import APIRouter, Request, Response

from xshell.i18n import N_, _
from xshell.web.classroom import backpropagation, digits, known, lessons, neuro_fuzzy, rule_viewer
from xshell.web.classroom.view import rendered, served_for

# By address: the handler, the title and a summary. GET gives the page, and POST the parts that change.
VIEWS = {
    "known": (
        known.view,
        N_("KNOWN against UNKNOWN"),
        N_("Set the inputs and drag a weight. The proofs and the minimal rules follow."),
    ),
    "backpropagation": (
        backpropagation.view,
        N_("Backpropagation"),
        N_("Watch the boundary, the loss and each δ, one update at a time."),
    ),
    "digits": (
        digits.view,
        N_("Character recognition"),
        N_("Draw a digit, see which pixels prove the reading, and correct it."),
    ),
    "rule-viewer": (
        rule_viewer.view,
        N_("The fuzzy rule viewer"),
        N_("Move the inputs, and watch each rule shape the answer."),
    ),
    "neuro-fuzzy": (
        neuro_fuzzy.view,
        N_("Neuro-fuzzy training"),
        N_("Slide through the epochs: wrong rules are pruned, and ANFIS moves its sets."),
    ),
}

router = APIRouter(prefix="/classroom", include_in_schema=False)
router.include_router(lessons.router)
router.add_api_route("/known/{name}", known.view, methods=["GET", "POST"])
for address, (handler, *_words) in VIEWS.items():
    router.add_api_route(f"/{address}", handler, methods=["GET", "POST"])


@router.get("")
async def index(request: Request) -> Response:
    def values() -> dict[str, object]:
        views = [(address, _(title), _(summary)) for address, (_view, title, summary) in VIEWS.items()]
        if len(systems := served_for(request, "inference")) <= len(rule_viewer.BUNDLED):
            views += [
                (f"rule-viewer?kb={quote(s.name)}", s.title, _("The fuzzy rule viewer")) for s in systems
            ]
        return {"views": views, "lessons": request.app.state.lessons}

    return await rendered(request, "index", values)
