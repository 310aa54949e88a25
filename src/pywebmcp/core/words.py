"""What the words on a page's controls say about them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal
from urllib.parse import parse_qsl, unquote, urlsplit

SEARCH_WORDS = re.compile(r"\b(search|find|filters?|look ?up)\b|검색|찾기|조회", re.I)
NEUTRAL_BUTTON = re.compile(r"\W*(submit|go|ok|apply|show|확인)?\W*", re.I)


def spaced(text: str) -> str:
    """`cardNumber2` and `card_number` as separate words."""
    return " ".join(re.findall(r"\d+|[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text)))


Consequence = Literal["pays", "deletes"]

_NOT_A_NOUN = (
    r"(?!\s+(history|details|list|status|log|settings|limits?|rate"
    r"|slips?|stubs?|period|orders?|date|search)\b)"
)
_NOT_A_KOREAN_NOUN = (
    r"(?!\s*(내역|조회|검색|목록|관리|수단|방법|번호|정보|안내|한도|후기|상세|현황|일|된|한))"
)
_CONSEQUENCES: dict[Consequence, re.Pattern[str]] = {
    "pays": re.compile(
        rf"\b(pay|buy|purchase|donate|transfer|withdraw)\b{_NOT_A_NOUN}|^order$|\border now\b|\bsend money\b"
        r"|\b(place|confirm|complete|finish|submit|make|send) (\w+ )?"
        r"(order|payment|purchase|transfer|checkout)\b"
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
_LEAD_IN = re.compile(r"((yes|ok|permanently|really|\d+) )*", re.IGNORECASE)
_SAVES = re.compile(r"\W*(save|update)\b|.*(저장|수정)(하기)?\W*$", re.IGNORECASE)
_COMMAND_NAME = re.compile(r"_?(action|act|do|op|cmd|task|method|intent)", re.IGNORECASE)
_PAYING_NOUN = re.compile(r"purchase|transfer", re.IGNORECASE)
_ACCOUNT = re.compile(r"\b(account|me|profile|membership|konto|compte|cuenta)\b|계정|회원|탈퇴")
_FILLERS = frozenset(("a", "the", "my", "all", "by", "id", "to", "from"))
_LONGEST_LABEL = 8
_LONGEST_COMMAND = 2


def consequence_of(label: str, *, leading: bool = False) -> Consequence | None:
    """What a control says that it does.

    In a long label, or with `leading`, the word must stand where a verb does: "Pay 5", not "Bank transfer".
    """
    words = spaced(label)
    leading = leading or len(words.split()) > _LONGEST_LABEL
    lead_in = _LEAD_IN.match(words)
    for consequence, pattern in _CONSEQUENCES.items():
        for found in pattern.finditer(words):
            # In Korean, Japanese and German the verb comes last.
            last = not found[0].isascii() and " " not in words[found.end() :]
            if not leading or last or (lead_in and found.start() == lead_in.end()):
                return consequence
    return None


def consequence_of_address(url: str, *, nouns: bool = True) -> Consequence | None:
    """What `/items/7/delete` or `?action=delete` says. `nouns` also counts `/purchase` and `/transfer`."""
    parts = urlsplit(url)
    segments = [unquote(each).partition(".")[0] for each in parts.path.split("/")]
    commands = [each for each in segments if each and not re.search(r"\d", each)][-1:]
    commands += [value for name, value in parse_qsl(parts.query) if _COMMAND_NAME.fullmatch(name)]
    for words in map(spaced, commands):
        is_noun = words.lower() == "order" or (not nouns and _PAYING_NOUN.match(words))
        if len(words.split()) > _LONGEST_COMMAND or is_noun:
            continue
        if says := "deletes" if _MAY_DELETE.match(words) else consequence_of(words, leading=True):
            return says
    return None


@dataclass(frozen=True, slots=True)
class Control:
    """What `js/actions/trigger.js` says of the control that an action sets off."""

    label: str = ""
    link: str = ""
    """Where it leads, if it is a plain link."""
    method: str = ""
    """What its markup says that it sends, as `data-method` and `hx-delete` do."""
    action: str = ""
    """Where it or its form sends that."""
    form: str = ""
    """Its form's own label."""
    in_search: bool = False
    icon: str = ""
    context: Sequence[str] = ()
    """The heading before it, its dialog, and its form's tool name."""
    choices: Sequence[str] = ()
    """The options that are selected in its form, and the form's hidden commands."""

    @property
    def searches(self) -> bool:
        named = bool(SEARCH_WORDS.search(self.label)) and not _SAVES.match(self.label)
        plain = named or (self.in_search and bool(NEUTRAL_BUTTON.fullmatch(self.label)))
        return plain and not (consequence_of(self.label) or _MAY_DELETE.search(self.label))

    @property
    def has_consequence(self) -> bool:
        """Whether it says that it pays or deletes. Most links are titles, so a link's address must agree."""
        if self.link:
            return bool(consequence_of(self.label) and consequence_of_address(self.link))
        if self.method == "delete" or consequence_of(self.label):
            return True
        if self.searches:
            return False
        saves = bool(_SAVES.match(self.label))
        return bool(
            (not saves and consequence_of(self.form))
            or consequence_of_address(self.action, nouns=self.method == "post" and not saves)
        )

    @property
    def may_have_consequence(self) -> bool:
        """A weaker sign: a word such as "Remove", or a heading, dialog or option that speaks of it."""
        if consequence_of(self.label) or _MAY_DELETE.search(spaced(f"{self.label} {self.icon}")):
            return True
        if "🗑" in self.label or consequence_of(self.icon) == "deletes":
            return True
        if _SAVES.match(self.label) or self.searches:
            around = (*self.context, *self.choices) if not self.searches else ()
            return any(consequence_of(each, leading=True) == "deletes" for each in around)
        return any(consequence_of(each, leading=True) for each in self.choices) or any(
            pattern.search(spaced(each)) for each in self.context for pattern in _CONSEQUENCES.values()
        )


def resembles(tool: str, said: str) -> bool:
    """Whether a control's words, or a request's method and path, have the verb and the object of a tool."""
    name, words = spaced(tool).lower(), spaced(said).lower()
    kinds = [pattern for pattern in _CONSEQUENCES.values() if pattern.search(name)]
    if _MAY_DELETE.search(name) or _CONSEQUENCES["deletes"] in kinds:
        kinds += [_MAY_DELETE, _CONSEQUENCES["deletes"]]
    verb, *rest = name.split() or [""]
    if verb not in words.split() and not any(pattern.search(words) for pattern in kinds):
        return False
    objects = {each.removesuffix("s") for each in rest if each not in _FILLERS}
    if "account" in objects and _ACCOUNT.search(words):
        return True
    return objects <= {each.removesuffix("s") for each in words.split()}
