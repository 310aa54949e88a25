"""The runner's JMESPath gives what Python's `jmespath` gives."""

import json
import random
import subprocess

import jmespath
import pytest
from jmespath.functions import Functions

from pywebmcp.adapters.queries import parse_query

DATA = {
    "a": [{"a": 3, "b": "z", "c": [2, None]}, {"a": -2.5, "b": "😀", "c": []}, {"a": 3, "b": "\uff5a"}],
    "b": {"a": [5, 0, 12, -7, 4], "b": ["한", "12", "", "ab"], "c": {"a": None, "b": False}},
    "c": "a😀b",
    "d": [[2], [3, [4]], None, {}],
}
ATOMS = [
    "a",
    "b",
    "c",
    "d",
    "@",
    "b.a",
    "b.b",
    "b.c",
    "a[0].a",
    "a[1].a",
    "constructor",
    "`0`",
    "`2`",
    "`[]`",
    "`{}`",
    "`null`",
    "`true`",
    "''",
    "'a'",
    "'12'",
]
TAILS = [
    ".a",
    ".b",
    ".c",
    ".*",
    "[*]",
    "[]",
    "[0]",
    "[-1]",
    "[9]",
    "[1:]",
    "[::-1]",
    "[-2::-2]",
    "[3:0:-1]",
    "[:-9:-1]",
    "[::2]",
    "[-9:9]",
]
SHAPES = ["{} | {}", "{} || {}", "{} && {}", "!{}", "({})", "[{}, {}]", "{{x: {}, y: {}}}", "{}[?{}]"]
SHAPES += [f"{{}} {sign} {{}}" for sign in ("==", "!=", "<", "<=", ">", ">=")]


def expression(rng, depth):
    if depth == 0:
        return rng.choice(ATOMS)
    parts = [expression(rng, rng.randrange(depth)) for _ in range(2)]
    roll = rng.random()
    if roll < 0.3:
        return parts[0] + rng.choice(TAILS)
    if roll < 0.6:
        return rng.choice(SHAPES).format(*parts)
    name, spec = rng.choice(sorted(Functions.FUNCTION_TABLE.items()))
    marks = ["&" * ("expref" in each["types"]) for each in spec["signature"]]
    return f"{name}({', '.join(mark + part for mark, part in zip(marks, parts, strict=False))})"


def test_seeded_expressions_agree_with_python(pytestconfig):
    rng, cases, worked = random.Random(7), [], set()
    for text in sorted({expression(rng, 3) for _ in range(7_000)} | {"!b.c", "merge(b, b.c)"}):
        # Python spells JSON its own way (1.0, \ud55c), and takes false for 0 inside a list.
        if "to_string" in text[1:] or ("contains" in text and "`0`" in text):
            continue
        try:
            tree = parse_query(text)["tree"]
            expected = [jmespath.search(text, DATA)]
            worked.add(text.partition("(")[0])
        except jmespath.exceptions.JMESPathTypeError:
            expected = "error"
        except (ValueError, TypeError):  # Not JMESPath, or Python's own failure to order 1 and "a".
            continue
        cases.append((text, tree, expected))
    assert worked >= set(Functions.FUNCTION_TABLE)

    script = """import { evaluate } from "./src/pywebmcp/js/adapter/query.js";
        const [data, trees] = JSON.parse(await new Response(process.stdin).text());
        const run = (tree) => { try { return [evaluate(tree, data)] } catch { return "error" } };
        console.log(JSON.stringify(trees.map(run)));"""
    root = pytestconfig.rootpath
    bundle = [root / "node_modules/.bin/esbuild", "--bundle", "--format=esm"]
    script = subprocess.check_output(bundle, cwd=root, input=script, text=True)
    answers = subprocess.check_output(
        ["node", "--input-type=module", "-e", script],
        input=json.dumps([DATA, [tree for _, tree, _ in cases]]).encode(),
    )

    def exact(value):
        return json.dumps(json.loads(json.dumps(value), parse_int=float))

    wrong = [
        (text, expected, got)
        for (text, _, expected), got in zip(cases, json.loads(answers), strict=True)
        if exact(got) != exact(expected)
        and not (text.startswith("to_string") and json.loads(got[0]) == json.loads(expected[0]))
    ]
    assert wrong == []


@pytest.mark.parametrize(
    ("text", "said"), [("a[?size(b)]", "no size"), ("length(a, b)", "takes 1"), ("`NaN`", "JSON")]
)
def test_an_expression_that_could_never_work_does_not_load(text, said):
    with pytest.raises(ValueError, match=said):
        parse_query(text)
