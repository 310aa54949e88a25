"""What the words on a page's controls say about them."""

import re
from typing import Literal

SEARCH_WORDS = re.compile(r"\b(search|find|filters?|look ?up)\b|검색|찾기|조회", re.I)
NEUTRAL_BUTTON = re.compile(r"\W*(submit|go|ok|apply|show|확인)?\W*", re.I)


def spaced(text: str) -> str:
    """`cardNumber2` and `card_number` as separate words."""
    return " ".join(re.findall(r"\d+|[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text)))


Consequence = Literal["pays", "deletes"]

_NOT_A_NOUN = r"(?!\s+(history|details|list|status|log|settings|limits?|rate|slips?|stubs?|period|orders?)\b)"
_NOT_A_KOREAN_NOUN = r"(?!\s*(내역|조회|목록|관리|수단|방법|번호|정보|안내|한도|후기|상세|현황|된|한))"
_CONSEQUENCES: dict[Consequence, re.Pattern[str]] = {
    "pays": re.compile(
        rf"\b(pay|buy|purchase|donate|transfer|withdraw)\b{_NOT_A_NOUN}|^order$|\border now\b|\bsend money\b"
        r"|\b(place|confirm|complete|submit|make|send) (\w+ )?(order|payment|purchase|transfer)\b"
        rf"|(결제|주문|구매|송금|이체|출금){_NOT_A_KOREAN_NOUN}"
        r"|\b(bezahlen|kaufen|bestellen|überweisen|payer|acheter|pagar|comprar)\b|購入する|支払う|注文を確定",
        re.IGNORECASE,
    ),
    "deletes": re.compile(
        r"\b(delete|destroy|erase|wipe|purge)\b|\b(close|remove|terminate) (\w+ )?account\b"
        r"|\bempty (the )?trash\b"
        rf"|(삭제|탈퇴){_NOT_A_KOREAN_NOUN}|\b(löschen|supprimer|eliminar)\b|削除|删除",
        re.IGNORECASE,
    ),
}
_MAY_DELETE = re.compile(r"\b(remove|trash|discard)\b|제거|지우기", re.IGNORECASE)
_LONGEST_LABEL = 8
_LONGEST_LINK = 4


def consequence_of(label: str, *, link: bool = False) -> Consequence | None:
    """What a control says that it does. A link says so only in a few words, since most links are titles."""
    words = spaced(label)
    if len(words.split()) > (_LONGEST_LINK if link else _LONGEST_LABEL):
        return None
    for consequence, pattern in _CONSEQUENCES.items():
        # In Korean, Japanese and German the verb comes last.
        found = pattern.search(words)
        if found and not (link and found.start() and found[0].isascii()):
            return consequence
    return None


def may_have_consequence(label: str, context: str) -> bool:
    """A weaker sign: a word such as "Remove", or a form or dialog that speaks of paying or deleting."""
    return bool(
        _MAY_DELETE.search(spaced(label))
        or any(each.search(spaced(context)) for each in _CONSEQUENCES.values())
    )


def resembles(tool: str, said: str) -> bool:
    """Whether a control's words, or a request's method and path, say what the tool's name says."""
    name, words = spaced(tool).lower(), spaced(said).lower()
    kinds = [pattern for pattern in _CONSEQUENCES.values() if pattern.search(name)]
    if _MAY_DELETE.search(name) or _CONSEQUENCES["deletes"] in kinds:
        kinds += [_MAY_DELETE, _CONSEQUENCES["deletes"]]
    verb = name.partition(" ")[0]
    return verb in words.split() or any(pattern.search(words) for pattern in kinds)
