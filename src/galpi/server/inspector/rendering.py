"""From a template to a response."""

from functools import partial
from urllib.parse import parse_qsl, urlencode

import jinja2
from fastapi import Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from galpi import Conversation, User
from galpi.messages.transcript import as_text, chat_text
from galpi.server.errors import Refusal
from galpi.server.inspector import charts, highlighting, images, language

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
        "form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
    ),
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
YEAR_SECONDS = 365 * 24 * 3600

_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("galpi.server.inspector"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters.update(
    as_text=as_text, chat_text=chat_text, number="{:,}".format, segments=charts.segments
)
_templates.globals.update(
    pieces=highlighting.pieces, images_of=images.images_of, is_showable=images.is_showable
)


def link(request: Request, path: str, about: User | Conversation | None = None, **query: object) -> str:
    """Ids go in the query, where "/" and ".." mean nothing to a browser or a proxy.

    `path` may end in a fragment.
    """
    if isinstance(about, Conversation):
        query = {"user": about.user, "conversation": about.id, **query}
    elif about:
        query = {"user": about.id, **query}
    encoded = urlencode({name: value for name, value in query.items() if value is not None})
    path, mark, fragment = path.partition("#")
    return f"{request.scope['root_path']}{path}{'?' if encoded else ''}{encoded}{mark}{fragment}"


def redirect(
    request: Request, path: str, about: User | Conversation | None = None, **query: object
) -> Response:
    return see_other(link(request, path, about, **query))


def see_other(address: str) -> Response:
    return RedirectResponse(address, 303, HEADERS)


def page(
    request: Request,
    template: str,
    refusal: Refusal | None = None,
    here: str | None = None,
    /,
    **values: object,
) -> Response:
    """`refusal` sets the status. `here` is the address to open again, if the request's own has no page."""
    chosen = language.language_of(request)
    html = _templates.get_template(f"{template}.html").render(
        _=partial(language.translated, chosen),
        link=partial(link, request),
        language=chosen,
        other_languages={
            code: (name, _in_language(here or f"?{request.url.query}", code))
            for code, name in language.NAMES.items()
            if code != chosen
        },
        visitor=getattr(request.state, "caller", None),
        seal=getattr(request.state, "seal", ""),
        posted=request.method == "POST",
        refusal=refusal,
        reason=language.reason_for(chosen, refusal) if refusal else None,
        here=here,
        **values,
    )
    response = HTMLResponse(html, headers=HEADERS)
    if refusal:
        response.status_code = refusal.status_code
        response.headers.update(refusal.headers or {})
    if request.query_params.get("lang") == chosen:
        response.set_cookie(language.COOKIE, chosen, YEAR_SECONDS, path=request.scope["root_path"])
    return response


def _in_language(address: str, code: str) -> str:
    path, _, query = address.partition("?")
    kept = {name: value for name, value in parse_qsl(query) if name != "done"}
    return f"{path}?{urlencode({**kept, 'lang': code})}"
