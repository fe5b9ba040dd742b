"""The figures behind a consultation: KNOWN against UNKNOWN, the lit network, and each conclusion's steps."""

from xshell.charts.data import network
from xshell.charts.pictures import diagrams
from xshell.charts.scene import Scene
from xshell.consultation import Consultation
from xshell.i18n import N_
from xshell.shell import views
from xshell.shell.results import Gauges

MAX_GAUGES = 12
MAX_EXPLAINED = 5  # conclusions


def reasoning(consultation: Consultation) -> dict[str, object]:
    """The values of the page's template."""
    findings = sorted(consultation.findings.values(), key=lambda finding: not finding.is_positive)
    graph = network.panel(Scene("", consultation))
    return {
        "gauges": gauges(consultation, MAX_GAUGES),
        "has_balances": any(finding.balances for finding in findings),
        "diagram": diagrams.network(graph, N_("Only the parts that matter most are drawn.")),
        "steps": views.reasoning(consultation, [finding.name for finding in findings[:MAX_EXPLAINED]]),
    }


def gauges(consultation: Consultation, most: int) -> list[object]:
    """The rows of KNOWN against UNKNOWN."""
    return [
        row for result in views.trace(consultation, most) if isinstance(result, Gauges) for row in result.rows
    ]
