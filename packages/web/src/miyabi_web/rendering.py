"""Fill the templates, which escape whatever they are given."""

from datetime import datetime

from jinja2 import Environment, PackageLoader, StrictUndefined, pass_context
from jinja2.runtime import Context
from markupsafe import Markup

from miyabi_contract import dollars, iso, printable
from miyabi_gate import sentence_html
from miyabi_github import is_ours
from miyabi_github.labels import state_of
from miyabi_web.prose import prose


def render(template: str, /, **values: object) -> str:
    # Characters that reorder or hide text are spelled out, as on a terminal.
    return printable(_TEMPLATES.get_template(template).render(values))


@pass_context
def _ago(context: Context, moment: datetime) -> Markup:
    minutes = int((context["now"] - moment).total_seconds() // 60)
    spans = ((1, "just now"), (60, f"{minutes} min ago"), (2880, f"{minutes // 60} h ago"))
    words = next((words for limit, words in spans if minutes < limit), f"{minutes // 1440:,} days ago")
    local = f"{moment.astimezone():%Y-%m-%d %H:%M:%S %Z}"
    return Markup('<time datetime="{}" title="{}">{}</time>').format(iso(moment), local, words)


def _dollars(usd: float | None, estimated: bool = False) -> str:
    return "no price" if usd is None else dollars(usd, estimated=estimated)


def _counted(number: int, word: str = "") -> str:
    return f"{number:,} {word}{'s' * (number != 1)}" if word else f"{number:,}"


_TEMPLATES = Environment(
    loader=PackageLoader("miyabi_web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.filters |= {
    "ago": _ago,
    "counted": _counted,
    "dollars": _dollars,
    "is_ours": is_ours,
    "prose": prose,
    "sentence": sentence_html,
    "state_of": state_of,
}
