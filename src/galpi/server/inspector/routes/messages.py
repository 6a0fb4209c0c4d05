"""One message in full, to edit or delete, and its images."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from galpi.messages.media import bytes_of, media_type_of
from galpi.server.errors import Refusal
from galpi.server.inspector.access import APPLICATION_ONLY, WRITES, ReachedConversation
from galpi.server.inspector.forms import TypedText
from galpi.server.inspector.images import images_of, is_showable
from galpi.server.inspector.rendering import HEADERS, page, redirect

router = APIRouter(dependencies=APPLICATION_ONLY)


@router.get("/message")
def message_page(request: Request, chat: ReachedConversation, message: str) -> Response:
    return page(request, "message", chat=chat, title=chat.title or chat.id, message=chat.message(message))


@router.get("/message/image")
def image(chat: ReachedConversation, message: str, number: Annotated[int, Query(ge=0)] = 0) -> Response:
    images = images_of(chat.message(message))
    if number >= len(images) or not is_showable(images[number]):
        raise Refusal(404, "not_found", "There is no such image.")
    url = images[number].url
    return Response(bytes_of(url), headers=HEADERS, media_type=media_type_of(url))


@router.post("/message/edit", dependencies=WRITES)
def edit(request: Request, chat: ReachedConversation, message: str, text: TypedText) -> Response:
    if text.splitlines() != chat.message(message).text.splitlines():
        chat.edit(message, text)
    return redirect(request, "/conversation#notice", chat, at=message, done="saved")


@router.post("/message/delete", dependencies=WRITES)
def delete(request: Request, chat: ReachedConversation, message: str) -> Response:
    chat.delete(message)
    earlier = chat.messages(before=message, limit=1)
    at = earlier[0].id if earlier else message
    return redirect(request, "/conversation#notice", chat, at=at, done="deleted")
