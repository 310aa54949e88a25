"""Each task as steps that name no tool. Its values and its check come from the real-app suite."""

from typing import NamedTuple

from apps.gitea import Gitea
from apps.roundup import Roundup
from apps.server import App
from apps.tasks import Task, gitea, roundup


class Step(NamedTuple):
    """`name`, `text` and a script's `proof` may hold the task's values, as in `{title}`."""

    action: str
    role: str = ""
    name: str = ""
    """The control's name, or how it begins, or the label that stands before it."""
    text: str = ""
    after: str = ""
    """The name of something above the control, where the page has several of that name."""
    loads: bool = False
    """It leads to another page, on which the task goes on."""

    def given(self, values: dict[str, str]) -> "Step":
        return self._replace(name=self.name.format_map(values), text=self.text.format_map(values))


class Script(NamedTuple):
    app: type[App]
    task: Task
    proof: str
    """Words that the page shows only once the task is done."""
    steps: tuple[Step, ...]

    @property
    def name(self) -> str:
        return f"{self.app.name}-{self.task.do.__name__}"


def _script(app: type[App], name: str, proof: str, *steps: Step) -> Script:
    [task] = [each for each in {Gitea: gitea, Roundup: roundup}[app].TASKS if each.do.__name__ == name]
    return Script(app, task, proof, steps)


def _type(name: str, text: str) -> Step:
    return Step("type", "textbox", name, text)


def _click(role: str, name: str, after: str = "") -> Step:
    return Step("click", role, name, after=after)


_FOLLOW_TITLE = Step("click", "link", "{title}", loads=True)
_CLOSE_MENU = _click("textbox", "Leave a comment")
_SUBMIT = _click("button", "Submit")

SCRIPTS = [
    _script(
        Gitea,
        "open_issue",
        "opened",
        _type("Title", "{title}"),
        _type("Leave a comment", "{body}"),
        _click("combobox", "Milestone"),
        _click("link", "{milestone}"),
        _click("combobox", "Labels"),
        _click("link", "{label}"),
        _CLOSE_MENU,
        _click("button", "Create Issue"),
    ),
    _script(
        Gitea,
        "comment_with_a_chord",
        "1 comment",
        _type("Leave a comment", "{text}"),
        Step("press", text="Control+Enter"),
    ),
    _script(  # Both peers type the code, and the editor then indents it again.
        Gitea,
        "commit_file",
        "Add {name}",
        _type("Name your file", "{name}"),
        _type("Editor content", "{code}"),
        _click("button", "Commit Changes"),
    ),
    _script(
        Gitea,
        "assign_issue",
        "self-assigned",
        _click("combobox", "Assignees"),
        _click("link", "{user}", after="Clear assignees"),
        _CLOSE_MENU,
    ),
    _script(Gitea, "close_issue", "Reopen", _FOLLOW_TITLE, _click("button", "Close Issue")),
    _script(
        Gitea,
        "create_milestone",
        "has been created",
        _type("Title", "{title}"),
        Step("type", "date", "Due Date", "{due}"),
        _type("Description", "{text}"),
        _click("button", "Create Milestone"),
    ),
    _script(
        Roundup,
        "report_issue",
        "created",
        _type("Title", "{title}"),
        Step("select", "select", "Priority", "{priority}"),
        _type("Change Note", "{note}"),
        _SUBMIT,
    ),
    _script(
        Roundup,
        "set_status",
        "edited",
        _FOLLOW_TITLE,
        Step("select", "select", "Status", "{status}"),
        _SUBMIT,
    ),
    _script(Roundup, "attach_file", "edited", Step("upload", "file", "File", "{file}"), _SUBMIT),
    _script(Roundup, "add_keyword", "created", _type("Keyword", "{word}"), _SUBMIT),
    _script(
        Roundup,
        "add_user",
        "created",
        # The page fills one name from the other. If they follow each other, Playwright adds to that text.
        _type("Login Name", "{login}"),
        _type("E-mail address", "{email}"),
        _type("Name", "{name}"),
        _SUBMIT,
    ),
]
