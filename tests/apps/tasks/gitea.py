from pathlib import Path
from urllib.parse import quote

from apps.outline import find
from apps.tasks import FILES, LINES, NAMES, WORDS, File, Task, each_of


def issue_titled(app, title):
    issues = [issue for issue in app.repository("issues?state=all&limit=50") if issue["title"] == title]
    assert len(issues) == 1
    return issues[0]


def comment_saying(app, text):
    comments = [
        each for each in app.repository("issues/1/comments") if each["body"].splitlines() == text.splitlines()
    ]
    assert len(comments) == 1
    return comments[0]


def holds_file(app, holder, path):
    attached = [
        (each["name"], app.http.get(each["browser_download_url"]).content) for each in holder["assets"]
    ]
    return attached == [(Path(path).name, Path(path).read_bytes())]


def open_issue(page, values):
    page.act("type", find(page, 'textbox "Title"'), values["title"])
    page.act("type", find(page, 'textbox "Leave a comment"'), values["body"])
    page.act("click", find(page, 'combobox "Milestone"'))
    page.act("click", find(page, f'link "{values["milestone"]}"'))
    page.act("click", find(page, 'combobox "Labels"'))
    page.act("click", find(page, f'link "{values["label"]}"'))
    page.act("click", find(page, 'textbox "Leave a comment"'))  # closes the menu
    page.act("click", find(page, 'button "Create Issue"'))


def issue_is_open(app, values):
    issue = issue_titled(app, values["title"])
    assert issue["body"].splitlines() == values["body"].splitlines()
    assert [label["name"] for label in issue["labels"]] == [values["label"]]
    assert issue["milestone"]["title"] == values["milestone"]


def comment_with_a_chord(page, values):
    page.act("type", find(page, 'textbox "Leave a comment"'), values["text"])
    page.act("press", text="Control+Enter")


def comment_is_there(app, values):
    assert comment_saying(app, values["text"])["user"]["login"] == "mina"


def attach_file(page, values):
    page.act("type", find(page, 'textbox "Leave a comment"'), values["text"])
    page.act("upload", find(page, 'button "Drop files'), values["file"])
    page.act("click", find(page, 'button "Comment"'))


def file_is_attached(app, values):
    assert holds_file(app, comment_saying(app, values["text"]), values["file"])


def commit_file(page, values):
    name, editor = find(page, 'textbox "Name your file'), find(page, 'textbox "Editor content"')
    page.act("type", name, values["name"], then=[("type", editor, values["code"])])
    page.act("click", find(page, 'button "Commit Changes"'))


def file_is_committed(app, values):
    assert app.http.get(f"/api/v1/repos/mina/shop/raw/{quote(values['name'])}").text == values["code"]


def assign_issue(page, values):
    page.act("click", find(page, 'combobox "Assignees"'))
    page.act("click", find(page, f'link "{values["user"]}', after="Clear assignees"))
    page.act("click", find(page, 'textbox "Leave a comment"'))  # closes the menu


def issue_is_assigned(app, values):
    assert [user["login"] for user in app.repository("issues/1")["assignees"] or []] == [values["user"]]


def move_card(page, values):
    cards = find(page, "clickable", after=values["column"])
    page.act("drag", find(page, f'link "{values["card"]}"'), cards)


def card_is_moved(app, values):
    query = """select project_board.title from project_issue join issue on issue.id = issue_id
        join project_board on project_board.id = project_board_id where issue.name = ?"""
    assert app.rows(query, values["card"]) == [(values["column"],)]


def close_issue(page, values):
    page.act("click", find(page, f'link "{values["title"]}"'))
    page.act("click", find(page, 'button "Close Issue"'))


def issue_is_closed(app, values):
    assert issue_titled(app, values["title"])["state"] == "closed"


def create_milestone(page, values):
    page.act("type", find(page, 'textbox "Title"'), values["title"])
    page.act("type", find(page, "date"), values["due"])
    page.act("type", find(page, "textbox", after="date"), values["text"])
    page.act("click", find(page, 'button "Create Milestone"'))


def milestone_is_there(app, values):
    found = [each for each in app.repository("milestones") if each["title"] == values["title"]]
    assert [(each["due_on"][:10], each["description"].splitlines()) for each in found] == [
        (values["due"], values["text"].splitlines())
    ]


def add_issue(app, values):
    return app.repository("issues", "POST", json={"title": values["title"]})


def add_label_and_milestone(app, values):
    if values["label"] not in [each["name"] for each in app.repository("labels")]:
        app.repository("labels", "POST", json={"name": values["label"], "color": "#3333cc"})
    if values["milestone"] not in [each["title"] for each in app.repository("milestones")]:
        app.repository("milestones", "POST", json={"title": values["milestone"]})


def add_collaborator(app, values):
    app.rows("delete from issue_assignees")
    if (name := values["user"]) != "mina":
        user = {"username": name, "email": f"{name}@example.com", "password": "not-used-in-tests-1"}
        app.request("POST", "/api/v1/admin/users", json=user)
        app.repository(f"collaborators/{name}", "PUT", json={"permission": "write"})


def add_card(app, values):
    if not app.rows("select 1 from project_board where title = ?", values["column"]):
        add = "insert into project_board (title, `default`, sorting, project_id, creator_id) values (?, 0, 2, 1, 1)"
        app.rows(add, values["column"])
    if not app.rows("select 1 from issue where name = ?", values["card"]):
        add = "insert into project_issue (issue_id, project_id, project_board_id) values (?, 1, 1)"
        app.rows(add, add_issue(app, {"title": values["card"]})["id"])


def report_with_file(page, values):
    page.call("report_with_file", values)


def report_has_file(app, values):
    assert holds_file(app, issue_titled(app, values["title"]), values["file"])


NEW_ISSUE, ISSUE = "/mina/shop/issues/new", "/mina/shop/issues/1"
RECEIPT = File("영수증 1.txt", "합계: 12,000원\n".encode())
TASKS = [
    Task(
        open_issue,
        issue_is_open,
        NEW_ISSUE,
        {
            "title": '결제 버튼이 "먹통"입니다',
            "body": "Steps:\n\n- 장바구니를 연다\n- It's <b>stuck</b>",
            "label": "bug",
            "milestone": "Autumn",
        },
        again=each_of(
            title=WORDS, body=LINES, label=["question", *WORDS[1:]], milestone=["Spring", *NAMES[:4]]
        ),
        arrange=add_label_and_milestone,
    ),
    Task(
        comment_with_a_chord,
        comment_is_there,
        ISSUE,
        {"text": '확인했습니다.\n"Tray 2" isn\'t $HOME.'},
        "cli",
        again=each_of(text=LINES),
    ),
    Task(
        attach_file,
        file_is_attached,
        ISSUE,
        {"text": "Here is the receipt.", "file": RECEIPT},
        needs_approval=True,
        again=each_of(text=WORDS, file=FILES),
    ),
    Task(
        commit_file,
        file_is_committed,
        "/mina/shop/_new/main/",
        {
            "name": "greet.py",
            "code": "def greet(name):\n    if name:\n        return f\"안녕, {name}\"\n\n    return '?'\n",
        },
        again=each_of(name=[f"{each}.md" for each in NAMES], code=LINES),
    ),
    Task(
        assign_issue,
        issue_is_assigned,
        ISSUE,
        {"user": "mina"},
        again=each_of(user=["jun", "jun2", "so-ra", "min", "Al"]),
        arrange=add_collaborator,
    ),
    Task(
        close_issue,
        issue_is_closed,
        "/mina/shop/issues",
        {"title": "Paper is out"},
        again=each_of(title=[f"Old: {each}" for each in WORDS]),
        arrange=add_issue,
    ),
    Task(
        create_milestone,
        milestone_is_there,
        "/mina/shop/milestones/new",
        {"title": "Winter", "due": "2031-12-24", "text": "Before the holidays."},
        again=each_of(title=WORDS, due=[f"203{n}-0{n}-1{n}" for n in range(1, 6)], text=LINES),
    ),
    Task(
        move_card,
        card_is_moved,
        "/mina/shop/projects/1",
        {"card": "Printer jams", "column": "Done"},
        again=each_of(
            card=[f"Card: {each}" for each in WORDS], column=["Done", "보류", "Done", 'In "review"', "보류"]
        ),
        arrange=add_card,
    ),
    Task(
        report_with_file,
        report_has_file,
        NEW_ISSUE,
        {"title": "Wrong total", "file": RECEIPT},
        "adapter",
        needs_approval=True,
    ),
]
