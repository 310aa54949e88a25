"""Findings as SARIF 2.1.0, within what GitHub's code scanning takes."""

from __future__ import annotations

import re
from hashlib import sha256
from importlib.metadata import version
from urllib.parse import quote, unquote, urlsplit

from pywebmcp.checks.rules import RULES, Finding
from pywebmcp.core.text import inert, to_json
from pywebmcp.core.tools import Json

_MAX_RESULTS = 25_000


def _literal(text: str) -> str:
    """Square brackets would make a link, and braces a placeholder."""
    return re.sub(r"[\\\[\]]", r"\\\g<0>", inert(text)).replace("{", "{{").replace("}", "}}")


def _result(found: Finding, rules: list[str]) -> Json:
    place = found.place
    # GitHub refuses an absolute URI whose scheme is not its checkout's, so the page's path stands for a file.
    steps = [step for step in unquote(urlsplit(place.url).path).split("/") if step.strip(".")]
    uri = quote("/".join(steps)) or "index"
    identity = to_json([found.id, uri, place.tool, place.part, re.sub(r"\d+", "", found.reason)])
    location: Json = {"physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": 1}}}
    if place.tool:
        location["logicalLocations"] = [{"name": place.tool, "kind": "function"}]
    return {
        "ruleId": found.id,
        "ruleIndex": rules.index(found.id),
        "level": found.severity,
        "message": {"text": _literal(f"{place}: {found.reason} {found.fix}")},
        "locations": [location],
        "partialFingerprints": {"primaryLocationLineHash": sha256(identity.encode()).hexdigest()[:32]},
    }


def sarif(findings: list[Finding]) -> Json:
    ids = list(RULES)
    rules = [
        {
            "id": id,
            "shortDescription": {"text": rule.finds},
            "fullDescription": {"text": f"{rule.finds}."},
            "help": {"text": rule.fix},
            "defaultConfiguration": {"level": rule.severity},
        }
        for id, rule in RULES.items()
    ]
    driver = {"name": "webmcp check", "version": version("pywebmcp"), "rules": rules}
    run: Json = {
        "tool": {"driver": driver},
        "results": [_result(each, ids) for each in findings[:_MAX_RESULTS]],
    }
    if len(findings) > _MAX_RESULTS:
        cut = {"text": f"Only the worst {_MAX_RESULTS:,} of {len(findings):,} findings are here."}
        run["invocations"] = [{"executionSuccessful": True, "toolExecutionNotifications": [{"message": cut}]}]
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}
