"""The pages of a consultation. Each is made from the posted form alone."""

import json
from dataclasses import dataclass

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from xshell.consultation import Consultation
from xshell.errors import XshellError
from xshell.i18n import speaking
from xshell.knowledge.answers import BadAnswer
from xshell.knowledge.statements import Ask, Setting
from xshell.plain import explaining, outcome, questions
from xshell.plain.words import Passage
from xshell.web.forms import Form, OutOfRange, Reply
from xshell.web.responses import page
from xshell.web.served import Served, Version, named

LONG_PAGES = ("why", "changes", "print", "reasoning")  # which try other answers, or lay out a network
router = APIRouter(include_in_schema=False)


@router.api_route("/", methods=["GET", "HEAD"])
async def index(request: Request) -> Response:
    if not request.app.state.bases and request.app.state.has_classroom:
        return RedirectResponse("classroom")
    with speaking(request.app.state.language):
        return page(request, "index.html", bases=request.app.state.bases.values())


@router.api_route("/{name}", methods=["GET", "HEAD", "POST"])
async def consult(request: Request, name: str) -> Response:
    base, form = named(request, name), Form(await request.body())

    def work(consultation: Consultation, version: Version) -> Response:
        return Visit(request, base, version.stamp, consultation, form).respond()

    return await base.run(work, is_long=form["show"] in LONG_PAGES)


@dataclass
class Visit:
    """One request's consultation, taken up from its form."""

    request: Request
    base: Served
    stamp: str  # of the version that is consulted
    consultation: Consultation
    form: Form

    def respond(self) -> Response:
        consultation, form = self.consultation, self.form
        consultation.restore(form.answers, exactly=True)  # any that an edit has outdated are asked again
        if "all" in form:
            consultation.go_on()
        inputs, given = consultation.kb.inputs, consultation.answers
        if "back" in form and given:
            last = inputs[next(reversed(given))]
            consultation.retract(last.name)
            return self.question(last, Reply.showing(last, given[last.name]))
        if (name := form["change"]) in given:
            return self.question(inputs[name], Reply.showing(inputs[name], given[name]))
        if ask := inputs.get(form["question"]):
            try:
                consultation.answer(form.answer(consultation, ask), ask.name)
            except XshellError as error:
                return self.question(ask, form.reply, error)
        return self.shown(form["show"])

    def shown(self, wanted: str) -> Response:
        consultation = self.consultation
        if wanted == "answers":
            return self.page("answers.html")
        if wanted == "reasoning":
            from xshell.web.reasoning import reasoning  # which loads the charts

            return self.page("reasoning.html", **reasoning(consultation))
        if ask := consultation.question:
            why = explaining.why(consultation) if wanted == "why" else []
            return self.question(ask, Reply(), why=why)
        changes = explaining.what_would_change(consultation) if wanted in ("changes", "print") else None
        template = "print.html" if wanted == "print" else "result.html"
        ending = outcome.outcome(consultation)
        return self.page(template, ending=ending, changes=changes, can_go_on=consultation.can_go_on)

    def question(
        self, ask: Ask, reply: Reply, error: XshellError | None = None, why: list[Passage] | None = None
    ) -> Response:
        consultation = self.consultation
        return self.page(
            "question.html",
            question=questions.question(consultation, ask),
            number=[*consultation.answers, ask.name].index(ask.name) + 1,
            is_change=ask.name in consultation.answers,
            reply=reply,
            error=error.mend if isinstance(error, BadAnswer) else error,
            may_be_negative=ask.limits[0] < 0,
            must_confirm=isinstance(error, OutOfRange),
            why=why,
            leaders=questions.leaders(consultation) if consultation.answers else [],
        )

    def page(self, template: str, **values: object) -> Response:
        # The hidden fields, from which the next request resumes.
        state = {"answers": json.dumps(self.consultation.answers), "version": self.stamp}
        return page(
            self.request,
            template,
            200,
            base=self.base,
            sources=[line.value for line in self.consultation.kb.every(Setting) if line.key == "source"],
            answered=questions.answers(self.consultation),
            state=state | ({"all": "yes"} if "all" in self.form else {}),
            is_updated=self.form["version"] not in ("", self.stamp),
            **values,
        )
