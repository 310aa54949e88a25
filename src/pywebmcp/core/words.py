"""What the words on a page's controls say about them."""

import re

SEARCH_WORDS = re.compile(r"\b(search|find|filters?|look ?up)\b|검색|찾기|조회", re.I)
NEUTRAL_BUTTON = re.compile(r"\W*(submit|go|ok|apply|show|확인)?\W*", re.I)


def spaced(text: str) -> str:
    """`cardNumber2` and `card_number` as separate words."""
    return " ".join(re.findall(r"\d+|[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text)))
