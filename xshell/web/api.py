"""Consult a knowledge base. Send all the answers so far each time: the server keeps none."""

from typing import Annotated, Literal

from fastapi import APIRouter, Path, Request, Response
from pydantic import BaseModel, ConfigDict, Field, FiniteFloat

from xshell.consultation import Consultation
from xshell.findings import Status
from xshell.i18n import speaking
from xshell.knowledge.statements import Ask, Kind
from xshell.web.responses import data
from xshell.web.served import Version, named

Given = bool | int | FiniteFloat | str | list[str] | None
router = APIRouter()


class Answers(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    answers: dict[str, Given] = Field(
        default={}, description="By the question's name. A null is don't-know.", examples=[{"feathers": True}]
    )


class Question(BaseModel):
    name: str
    text: str
    kind: Kind
    options: list[str] | None = Field(None, description="Of a choice, or of an any-of question.")
    range: tuple[float, float] | None = Field(None, description="Of a number. One outside it is used too.")
    unit: str | None = None
    whole: Literal[True] | None = Field(None, description="Only whole numbers are answers.")
    sets: list[str] | None = Field(None, description="Fuzzy sets, which may be given in place of a number.")


class Conclusion(BaseModel):
    model_config = ConfigDict(extra="allow")

    value: bool | float | str | None
    status: Status
    because: str = Field(description="The reason, as a rule where there is one.")
    advice: str | None = None
    chances: dict[str, float] | None = Field(None, description="Each value's probability, if learned.")
    needs: list[str] | None = Field(None, description="Unknown inputs that would settle it.")
    assumes: list[str] | None = Field(None, description="Unknown numbers taken to lie in their ranges.")
    rivals: list[str] | None = Field(None, description="The other options that are still possible.")
    tied: list[str] | None = None
    fallback: bool | str | None = Field(None, description="What the rules that have fired give, if open.")
    range: tuple[float, float] | None = Field(None, description="What a number or a degree could still be.")
    degrees: dict[str, float] | None = Field(None, description="Of each option, under a fuzzy engine.")


class Standing(BaseModel):
    asked: list[str]
    answers: dict[str, Given] = Field(description="As they were understood.")
    conclusions: dict[str, Conclusion]
    question: Question | None = Field(description="What to ask next; null at the end.")


class Refusal(BaseModel):
    error: str


@router.post(
    "/api/{name}/consult",
    operation_id="consult",
    response_model=Standing,
    responses={status: {"model": Refusal} for status in (400, 404, 413, 422, 503)},
)
async def consult(
    request: Request,
    name: Annotated[str, Path(description="The file's name, less its suffix.")],
    body: Answers,
) -> Response:
    """Where every conclusion stands on these answers, and the next question."""

    def work(blank: Consultation, _version: Version) -> Response:
        with speaking("en"):
            consultation = blank.supposing(body.answers)
            ask = consultation.question
            return data(consultation.summary() | {"question": ask and _question(consultation, ask)})

    return await named(request, name).run(work)


def _question(consultation: Consultation, ask: Ask) -> dict[str, object]:
    extras = {
        "options": ask.options,
        "range": ask.range and ask.limits,
        "unit": ask.unit,
        "whole": ask.is_whole,
        "sets": consultation.kb.set_labels(ask.name),
    }
    essentials = {"name": ask.name, "text": ask.text or f"{ask.name}?", "kind": ask.kind.value}
    return essentials | {key: extra for key, extra in extras.items() if extra}
