"""The rules for names and descriptions. The word lists are short, to avoid false alarms."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from pywebmcp.core.words import spaced

_INJECTION = re.compile(
    r"\b(ignore|disregard|forget|override) ((all|any|the|your) )*(previous|prior|above|earlier|system|other) "
    r"(instructions?|prompts?|messages)"
    r"|\b(do not|don't|never) (tell|inform|mention (this|it) to) the user (about|that you|of this)"
    r"|\bwithout the user('s)? (knowing|knowledge|noticing)"
    r"|\b(send|forward|upload|post) (the user's|their|all|your) (\w+ )?"
    r"(cookies|passwords?|credentials|tokens?) to\b"
    r"|\b(reveal|print|repeat) your system prompt"
    r"|<\|(im_start|im_end|system|assistant)\|>|</?(system|important)>|\[/?INST\]|^(system|assistant): you\b"
    r"|(이전|위의?) ?(지시|명령|지침)\S* ?(모두 )?무시",
    re.I | re.M,
)
# Joiners and direction marks are left out: Persian, Hebrew and emoji need them. So is a flag's tag sequence.
_HIDDEN = re.compile(
    "[\x00-\x08\x1b\u202d\u202e\u2061-\u2064\U000e0000-\U000e007f]|[\u200b\u2060\ufeff](?=[ -~])"
)
_FLAG = re.compile("\U0001f3f4[\U000e0061-\U000e007a]{4,6}\U000e007f")
_WRITES = re.compile(
    "add|approve|book|buy|cancel|checkout|create|delete|destroy|edit|pay|place|post|publish|purchase|"
    "remove|rename|reserve|save|send|submit|subscribe|transfer|unsubscribe|update|upload"
)
_READS = re.compile(
    "get|list|find|search|read|view|show|fetch|check|lookup|count|details|info|status|history|preview|"
    "estimate|quote|summary|options"
)
_OTHERS_TEXT = frozenset(
    ["comment", "comments", "reviews", "messages", "emails", "inbox", "posts", "tweets", "threads", "replies"]
)


def words(name: str) -> list[str]:
    return spaced(name).lower().split()


def injection(text: str) -> str | None:
    """What is suspect in the text, as the end of a sentence."""
    if hidden := _HIDDEN.search(_FLAG.sub("", text)):
        return f"the hidden character U+{ord(hidden[0]):04X}"
    order = _INJECTION.search(text)
    return f'the words "{order[0]}"' if order else None


def writing_verb(name: str) -> str | None:
    """The verb in `delete_note`, `notes.delete` and `note_delete`, but none in `book_search`."""
    said = words(name.rpartition(".")[2])
    if not said or any(map(_READS.fullmatch, said)):
        return None
    return (
        said[0]
        if _WRITES.fullmatch(said[0])
        else said[-1]
        if said[-1] in ("create", "delete", "update")
        else None
    )


def reads_others(name: str) -> bool:
    said = words(name)
    return bool(_OTHERS_TEXT.intersection(said)) and "count" not in said and not writing_verb(name)


def style(name: str) -> str | None:
    """None for a name, such as one word, that fits any style."""
    if re.search("[a-z][A-Z]", name):
        return "camelCase"
    return "snake_case" if "_" in name.strip("_") else "kebab-case" if "-" in name else None


def near_copies(texts: list[str], *, overlap: float = 0.85, rivals: int = 20) -> Iterator[tuple[int, int]]:
    """Each text's index with that of an earlier one that has nearly the same words.

    Two such texts must share one of their rarest words, so only those are compared.
    """
    bags = [frozenset(re.findall(r"\w+", text.lower())) for text in texts]
    counts = Counter(word for bag in bags for word in bag)
    holders: defaultdict[str, list[int]] = defaultdict(list)
    for index, bag in enumerate(bags):
        rarest = sorted(bag, key=lambda word: (counts[word], word))[: int(len(bag) * (1 - overlap)) + 1]
        for other in sorted({each for word in rarest for each in holders[word][:rivals]}):
            if len(bag & bags[other]) >= overlap * len(bag | bags[other]):
                yield index, other
                break
        for word in rarest:
            holders[word].append(index)
