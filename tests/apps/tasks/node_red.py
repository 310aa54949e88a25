import json

from apps.node_red import FLOW
from apps.outline import find
from apps.tasks import Task


def node(page, name):
    return find(page, rf'\w+ "{name}"', after="Expand all categories")


def named(app, name):
    nodes = [each for each in app.nodes().values() if each.get("name") == name]
    assert len(nodes) == 1
    return nodes[0]


def deploy(page):
    page.act("click", find(page, r'\w+ "Deploy"'))


def edit_function(page, values):
    page.act("double_click", node(page, values["node"]))
    page.act("type", find(page, 'textbox "Editor content'), values["code"])
    page.act("click", find(page, 'button "Done"'))
    deploy(page)


def function_has_code(app, values):
    assert named(app, values["node"])["func"] == values["code"]


def move_node(page, values):
    ref = node(page, values["node"])
    page.act("drag", f"{ref}@0,0", f"{ref}@{values['right']},{values['down']}")
    deploy(page)


def node_is_moved(app, values):
    [before], after = (
        [each for each in FLOW if each.get("name") == values["node"]],
        named(app, values["node"]),
    )
    grid = 20
    assert abs(after["x"] - before["x"] - values["right"]) < grid
    assert abs(after["y"] - before["y"] - values["down"]) < grid


def add_node_from_palette(page, values):
    entry = find(
        page, rf'.*draggable\n +{values["type"]}\n|.*"{values["type"]}".*draggable', after="filter nodes"
    )
    page.act("drag", entry, f"{node(page, 'Log')}@0,150")
    deploy(page)


def node_is_added(app, values):
    assert [each["z"] for each in app.nodes().values() if each["type"] == values["type"]] == ["orders"]


def wire_nodes(page, values):
    port = ".*size=10x10"  # A node's input comes before its output.
    output = find(page, port, after=f'"{values["from"]}"(?s:.*?)size=10x10')
    page.act("drag", output, find(page, port, after=f'"{values["to"]}"'))
    deploy(page)


def nodes_are_wired(app, values):
    assert named(app, values["from"])["wires"] == [[named(app, values["to"])["id"]]]


def delete_node(page, values):
    page.act("click", node(page, values["node"]))
    page.act("right_click", node(page, values["node"]))
    page.act("click", find(page, r'\w+ "Delete selection'))
    deploy(page)


def node_is_gone(app, values):
    assert {each.get("name") for each in app.nodes().values()} == {each.get("name") for each in FLOW} - {
        values["node"]
    }


def import_flow(page, values):
    page.act("click", find(page, 'link "Main menu"'))
    page.act("click", find(page, 'link "Import'))
    page.act("type", find(page, "textbox", after="dialog"), values["flow"])
    page.act("click", find(page, 'button "Import"'))
    deploy(page)


def flow_is_imported(app, values):
    _, comment = json.loads(values["flow"])
    assert named(app, comment["name"])["info"] == comment["info"]


def rename_flow(page, values):
    page.act("double_click", find(page, 'link "Orders"'))
    page.act("type", find(page, 'textbox "Name"'), values["name"])
    page.act("click", find(page, 'button "Done"'))
    deploy(page)


def flow_is_renamed(app, values):
    assert app.nodes()["orders"]["label"] == values["name"]


CODE = "let total = 0;\nfor (const item of msg.payload) {\n    total += item.price;\n}\n\nmsg.payload = \"합계: \" + total + '원';\nreturn msg;"
IMPORTED = [
    {"id": "returns", "type": "tab", "label": "Returns"},
    {
        "id": "note",
        "type": "comment",
        "z": "returns",
        "name": "반품 안내",
        "info": 'Say "sorry".\nThen refund.',
        "x": 150,
        "y": 80,
    },
]
TASKS = [
    Task(edit_function, function_has_code, "/", {"node": "Total", "code": CODE}),
    Task(move_node, node_is_moved, "/", {"node": "Log", "right": 120, "down": 80}),
    Task(add_node_from_palette, node_is_added, "/", {"type": "comment"}),
    Task(wire_nodes, nodes_are_wired, "/", {"from": "Total", "to": "Log"}),
    Task(delete_node, node_is_gone, "/", {"node": "Log"}, needs_approval=True),
    Task(import_flow, flow_is_imported, "/", {"flow": json.dumps(IMPORTED, ensure_ascii=False, indent=2)}),
    Task(rename_flow, flow_is_renamed, "/", {"name": '주문 "처리"'}, "cli"),
]
