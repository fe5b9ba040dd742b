"""The classroom: live views and lessons for a projector. Python computes, and the page only draws."""

from fastapi import APIRouter, Request, Response

from xshell.web.classroom import backpropagation, digits, known, lessons, neuro_fuzzy, rule_viewer
from xshell.web.classroom.view import rendered, served_for

VIEWS = {  # GET gives the page, and POST the parts that change
    "/known": known.view,
    "/known/{name}": known.view,
    "/backpropagation": backpropagation.view,
    "/digits": digits.view,
    "/rule-viewer": rule_viewer.view,
    "/neuro-fuzzy": neuro_fuzzy.view,
}

router = APIRouter(prefix="/classroom", include_in_schema=False)
router.include_router(lessons.router)
for address, handler in VIEWS.items():
    router.add_api_route(address, handler, methods=["GET", "POST"])


@router.get("")
async def index(request: Request) -> Response:
    def values() -> dict[str, object]:
        systems = served_for(request, "inference")
        is_few = len(systems) <= len(rule_viewer.BUNDLED)
        return {"systems": systems if is_few else [], "lessons": request.app.state.lessons}

    return await rendered(request, "index", values)
