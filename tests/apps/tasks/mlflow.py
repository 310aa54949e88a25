from apps.outline import find
from apps.tasks import LINES, NAMES, WORDS, Task, each_of


def create_experiment(page, values):
    page.act("click", find(page, 'button "Create"'))
    page.act("type", find(page, 'textbox "Experiment Name"'), values["name"])
    page.act("click", find(page, 'button "Create"', after="dialog"))


def experiment_is_there(app, values):
    assert app.rows("select lifecycle_stage from experiments where name = ?", values["name"]) == [("active",)]


def add_experiment(app, values):
    app.api("experiments/create", name=values["name"])


def delete_experiment(page, values):
    page.act("click", find(page, rf'checkbox\n.*\n.*"{values["name"]}"'))
    page.act("click", find(page, 'button "Delete"'))
    page.act("click", find(page, 'button "Delete"', after="dialog"))


def experiment_is_deleted(app, values):
    query = "select name from experiments where lifecycle_stage = 'deleted' order by last_update_time desc"
    assert app.rows(query)[:1] == [(values["name"],)]
    assert app.rows("select lifecycle_stage from experiments where name = 'Baseline'") == [("active",)]


def create_model(page, values):
    page.act("click", find(page, 'button "Close"', after="dialog"))  # a notice for first-time visitors
    page.act("click", find(page, 'button "Create [Mm]odel"'))
    page.act("type", find(page, "textbox", after="dialog"), values["name"])
    page.act("click", find(page, 'button "Create"', after="dialog"))


def model_is_there(app, values):
    assert app.rows("select 1 from registered_models where name = ?", values["name"])


def add_model(app, values):
    app.api("registered-models/create", name=values["model"])


def describe_model(page, values):
    page.act("click", find(page, 'button "Edit"'))
    page.act("type", find(page, "textbox", after="checked list"), values["text"])
    page.act("click", find(page, 'button "Save"'))


def model_is_described(app, values):
    assert app.rows("select description from registered_models where name = ?", values["model"]) == [
        (values["text"],)
    ]


def tag_model(page, values):
    page.act("click", find(page, 'button "Tags"'))
    page.act("type", find(page, 'textbox "tag name"'), values["key"])
    page.act("type", find(page, 'textbox "tag value"'), values["value"])
    page.act("click", find(page, 'button "Add'))


def model_is_tagged(app, values):
    query = "select key, value from registered_model_tags where name = ?"
    assert app.rows(query, values["model"]) == [(values["key"], values["value"])]


MODELS = ["이탈 예측", "Jo's model", "a b c", "v2.final", "Café"]
TASKS = [
    Task(
        create_experiment,
        experiment_is_there,
        "/#/experiments",
        {"name": "Pricing"},
        again=each_of(name=WORDS),
    ),
    Task(
        delete_experiment,
        experiment_is_deleted,
        "/#/experiments",
        {"name": "Old trial"},
        needs_approval=True,
        again=each_of(name=NAMES),
        arrange=add_experiment,
    ),
    Task(
        create_model,
        model_is_there,
        "/#/models",
        {"name": "Demand"},
        again=each_of(name=[f"New {each}" for each in MODELS]),
    ),
    Task(
        describe_model,
        model_is_described,
        "/#/models/Churn",
        {"model": "Churn", "text": "It predicts who leaves.\nTrain it weekly."},
        again=each_of(model=MODELS, text=LINES),
        arrange=add_model,
    ),
    Task(
        tag_model,
        model_is_tagged,
        "/#/models/Fraud",
        {"model": "Fraud", "key": "owner", "value": "Data team"},
        again=each_of(
            model=[f"Tagged {each}" for each in MODELS], key=["팀", "a b", "x.y", "stage", "n_1"], value=WORDS
        ),
        arrange=add_model,
    ),
]
