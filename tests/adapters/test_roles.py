"""The outline and adapters use the same role words."""

import json
import re

import pywebmcp

PAGE = """<h2 id=a>Rooms</h2><ul><li id=b>First</ul><s id=c>Was 9</s>
<label>People <input id=d type=number></label><label>Day <input id=e type=date></label>
<label>Start <input id=f type=time></label><label>Size <select id=g><option>S</select></label>
<label>Plan <input id=h type=file></label><label>City <input id=i list=cities></label>
<div id=j style="cursor: pointer"><b>More</b></div><svg id=k aria-label=Map width=9 height=9></svg>
<img id=l alt=Logo width=9 height=9>"""


def ids_found(site, tmp_path, places):
    """The id of the element that each place finds."""
    fields = {f"at{index}": {**place, "attribute": "id"} for index, place in enumerate(places)}
    tool = {"description": "Find.", "read_only": True, "steps": [{"extract": {"fields": fields}}]}
    adapter = tmp_path / "roles.yaml"
    adapter.write_text(json.dumps({"version": 1, "match": "http://127.0.0.1:*/*", "tools": {"find": tool}}))
    with pywebmcp.launch(adapter=adapter) as browser:
        return "".join(browser.open(site.page(PAGE)).call("find").output.values())


def test_every_line_of_the_outline_finds_its_element(browser, site, tmp_path):
    lines = re.findall(r'([\w-]+) "([^"]+)"', browser.open(site.page(PAGE)).read().output)
    assert ("number", "People") in lines
    places = [{"role": role, "label": label} for role, label in lines]
    assert ids_found(site, tmp_path, places) == "abcdefghijkl"


def test_aria_roles_keep_their_meaning(site, tmp_path):
    roles = ["heading", "listitem", "spinbutton", "img"]
    places = [*({"role": role} for role in roles), {"role": "combobox", "label": "City"}]
    assert ids_found(site, tmp_path, places) == "abdli"
