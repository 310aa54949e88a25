import json

from apps.node_red import FLOW
from apps.outline import find
from apps.tasks import LINES, NAMES, WORDS, Task, each_of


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
    assert set(app.nodes()) == {"orders", "start", "total"}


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


def naming(**parameters):
    """`naming(log="to")` names the node `log` by the value of `to`."""

    def arrange(app, values):
        names = {node: {"name": values[name]} for node, name in parameters.items()}
        app.request("POST", "/flows", json=[each | names.get(each["id"], {}) for each in FLOW])

    return arrange


def flow_with(name, info):
    comment = {"id": "note", "type": "comment", "z": "returns", "name": name, "info": info, "x": 150, "y": 80}
    return json.dumps(
        [{"id": "returns", "type": "tab", "label": "Returns"}, comment], ensure_ascii=False, indent=2
    )


CODE = "let total = 0;\nfor (const item of msg.payload) {\n    total += item.price;\n}\n\nmsg.payload = \"합계: \" + total + '원';\nreturn msg;"
TASKS = [
    Task(
        edit_function,
        function_has_code,
        "/",
        {"node": "Total", "code": CODE},
        again=each_of(
            node=WORDS,
            code=[f"msg.payload = {json.dumps(each, ensure_ascii=False)};\nreturn msg;" for each in LINES],
        ),
        arrange=naming(total="node"),
    ),
    Task(move_node, node_is_moved, "/", {"node": "Log", "right": 120, "down": 80}),
    Task(
        add_node_from_palette,
        node_is_added,
        "/",
        {"type": "comment"},
        again=each_of(type=["catch", "status", "delay", "switch", "change"]),
    ),
    Task(
        wire_nodes,
        nodes_are_wired,
        "/",
        {"from": "Total", "to": "Log"},
        again=each_of(**{"from": WORDS, "to": NAMES}),
        arrange=naming(total="from", log="to"),
    ),
    Task(
        delete_node,
        node_is_gone,
        "/",
        {"node": "Log"},
        needs_approval=True,
        again=each_of(node=WORDS),
        arrange=naming(log="node"),
    ),
    Task(
        import_flow,
        flow_is_imported,
        "/",
        {"flow": flow_with("반품 안내", 'Say "sorry".\nThen refund.')},
        again=each_of(flow=list(map(flow_with, WORDS, LINES))),
    ),
    Task(rename_flow, flow_is_renamed, "/", {"name": '주문 "처리"'}, "cli", again=each_of(name=WORDS)),
]
