"""The reason codes of outcomes and errors."""

from enum import StrEnum, auto


class Reason(StrEnum):
    """Each equals its name in lower case. They are grouped by the status that most often has them."""

    __repr__ = str.__repr__

    # ok
    COMPLETED = auto()
    NAVIGATED = auto()
    SUBMITTED = auto()
    DOWNLOADED = auto()
    DIALOG_ANSWERED = auto()
    RESULT_TOO_LARGE = auto()
    RESULT_UNREADABLE = auto()
    READ = auto()

    # waiting
    FORM = auto()
    DIALOG = auto()
    RUNNING = auto()
    APPROVAL_NEEDED = auto()

    # failed
    TOOL_ERROR = auto()
    HTTP_ERROR = auto()
    SIGN_IN_REQUIRED = auto()
    REJECTED = auto()
    NOT_SUBMITTED = auto()
    DOWNLOAD_FAILED = auto()
    NOT_KEPT = auto()

    # refused
    INVALID_INPUT = auto()
    TOO_LARGE = auto()
    NOT_STARTED = auto()
    NO_SUCH_TOOL = auto()
    TOOL_REMOVED = auto()
    ORIGIN_CHANGED = auto()
    APPROVAL_VOID = auto()
    DECLINED = auto()
    DENIED = auto()
    DIALOG_OPEN = auto()
    FORM_BUSY = auto()
    PAGE_BUSY = auto()
    NO_SUCH_CALL = auto()
    STALE_REF = auto()
    NOT_READY = auto()
    TEXT_UNREAD = auto()
    FILE_NOT_ALLOWED = auto()
    NO_HISTORY = auto()
    PASSWORD_SHOWN = auto()
    URL_NOT_ALLOWED = auto()
    ORIGIN_NOT_ALLOWED = auto()
    NO_PAGE = auto()
    TAB_NEEDED = auto()
    PERSONS_TAB = auto()
    WAITING_FOR_APPROVAL = auto()
    BAD_FILTER = auto()
    TOO_MANY_CALLERS = auto()
    TOO_MANY_TABS = auto()
    TOO_MANY_REQUESTS = auto()

    # unknown
    TIMEOUT = auto()
    CANCELLED = auto()
    DOCUMENT_GONE = auto()
    TAB_CLOSED = auto()
    TAB_CRASHED = auto()
    BROWSER_LOST = auto()
    NAVIGATION_FAILED = auto()
    NO_RESPONSE = auto()
    NOTHING_SENT = auto()
    UNCONFIRMED = auto()
    INTERRUPTED = auto()
    BROWSER_PROMPT = auto()
    DIALOG_DISMISSED = auto()
    DIALOG_UNANSWERED = auto()

    # exceptions
    ERROR = auto()
    BAD_CONFIG = auto()
    NO_BROWSER = auto()
    UNREACHABLE = auto()
    UNRESPONSIVE = auto()
    NO_SUCH_TAB = auto()
    NO_TOOLS = auto()
    MODEL_ERROR = auto()
