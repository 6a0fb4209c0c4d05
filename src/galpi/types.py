"""What calls return, for your annotations. The names that you call or construct are in `galpi` itself."""

from galpi.admin import Admin
from galpi.context.trace import Entry, SourcedLine, Usage
from galpi.messages.message import Block, EditedMessage, File, Image, Text, ToolCall
from galpi.recall.results import Found
from galpi.session.audit import Event
from galpi.session.expiry import Expired
from galpi.tools.memory_tools import MemoryTools
from galpi.transfer.imports.report import ImportReport, Skip
from galpi.transfer.maintenance.copying import CopyReport
from galpi.user import ConversationInfo

__all__ = [
    "Admin",
    "Block",
    "ConversationInfo",
    "CopyReport",
    "EditedMessage",
    "Entry",
    "Event",
    "Expired",
    "File",
    "Found",
    "Image",
    "ImportReport",
    "MemoryTools",
    "Skip",
    "SourcedLine",
    "Text",
    "ToolCall",
    "Usage",
]
