from pathlib import Path

from apps.outline import find
from apps.tasks import FILES, LINES, NAMES, WORDS, File, Task, each_of


def stored(app, kind, number):
    return (app.folder / f"shop/db/files/{kind}/0/{kind}{number}").read_bytes()


def submit(page):
    page.act("click", find(page, 'button "Submit'))


def report_issue(page, values):
    page.act("type", find(page, 'textbox "title"'), values["title"])
    page.act("select", find(page, 'select "priority"'), values["priority"])
    page.act("type", find(page, 'textbox "@note"'), values["note"])
    submit(page)


def issue_is_reported(app, values):
    query = """select _priority._name, linkid from _issue join _priority on _priority.id = _priority
        join issue_messages on nodeid = _issue.id where _title = ?"""
    found = [
        (priority, stored(app, "msg", note).decode().splitlines())
        for priority, note in app.rows(query, values["title"])
    ]
    assert found == [(values["priority"], values["note"].splitlines())]


def set_status(page, values):
    page.act("click", find(page, f'link "{values["title"]}"'))
    page.act("select", find(page, 'select "status"'), values["status"])
    submit(page)


def status_is_set(app, values):
    query = "select _name from _issue join _status on _status.id = _status where _title = ?"
    assert app.rows(query, values["title"]) == [(values["status"],)]


def add_issue(app, values):
    app.admin("create", "issue", f"title={values['title']}", "priority=bug")


def attach_file(page, values):
    page.act("upload", find(page, 'file "@file"'), values["file"])
    submit(page)


def file_is_attached(app, values):
    query = "select id from _file join issue_files on linkid = id where nodeid = 1 and _name = ?"
    path = Path(values["file"])
    assert [stored(app, "file", number) for [number] in app.rows(query, path.name)] == [path.read_bytes()]


def add_keyword(page, values):
    page.act("type", find(page, 'textbox "name"'), values["word"])
    submit(page)


def keyword_is_there(app, values):
    assert len(app.rows("select id from _keyword where _name = ?", values["word"])) == 1


def add_user(page, values):
    page.act("type", find(page, 'textbox "Name"'), values["name"])
    page.act("type", find(page, 'textbox "Login Name"'), values["login"])
    page.act("type", find(page, 'textbox "E-mail address"'), values["email"])
    submit(page)


def user_is_there(app, values):
    query = "select _realname, _address from _user where _username = ?"
    assert app.rows(query, values["login"]) == [(values["name"], values["email"])]


LOGINS = ["jun", "so-ra", "al.b", "min2", "zoe"]
TASKS = [
    Task(
        report_issue,
        issue_is_reported,
        "/shop/issue?@template=item",
        {"title": "No paper", "priority": "urgent", "note": "Tray 2 is empty.\nPlease fill it."},
        again=each_of(title=WORDS, priority=["critical", "bug", "feature", "wish", "urgent"], note=LINES),
    ),
    Task(
        set_status,
        status_is_set,
        "/shop/issue",
        {"title": "Door sticks", "status": "testing"},
        again=each_of(
            title=[f"Old: {each}" for each in WORDS],
            status=["resolved", "deferred", "need-eg", "done-cbb", "chatting"],
        ),
        arrange=add_issue,
    ),
    Task(
        attach_file,
        file_is_attached,
        "/shop/issue1",
        {"file": File("log.txt", b"Jam at 9:00\n")},
        needs_approval=True,
        again=each_of(file=FILES),
    ),
    Task(
        add_keyword,
        keyword_is_there,
        "/shop/keyword?@template=item",
        {"word": "hardware"},
        again=each_of(word=NAMES),
    ),
    Task(
        add_user,
        user_is_there,
        "/shop/user?@template=item",
        {"name": "Kim Mina", "login": "mkim", "email": "kim@example.com"},
        again=each_of(name=WORDS, login=LOGINS, email=[f"{each}@example.com" for each in LOGINS]),
    ),
]
