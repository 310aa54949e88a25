"""A task list on Flask-Login, Flask-WTF and Flask-SQLAlchemy, which knows nothing of WebMCP."""

import secrets
from pathlib import Path

from flask import Flask, abort, redirect, render_template
from flask_login import LoginManager, UserMixin, current_user, login_required, login_user
from flask_sqlalchemy import SQLAlchemy
from flask_wtf import CSRFProtect
from forms import AdminForm, DeleteTaskForm, EditTaskForm, LoginForm, NewTaskForm

app = Flask(__name__)
app.secret_key = secrets.token_hex()
app.config["SQLALCHEMY_DATABASE_URI"] = f"sqlite:///{Path('db.sqlite3').resolve()}"
CSRFProtect(app)
db, logins = SQLAlchemy(app), LoginManager(app)
logins.login_view = "login"


class User(UserMixin, db.Model):
    id = db.Column(db.Integer, primary_key=True)
    name = db.Column(db.String)
    password = db.Column(db.String)
    is_admin = db.Column(db.Boolean)


class Task(db.Model):
    id = db.Column(db.Integer, primary_key=True)
    title = db.Column(db.String)
    done = db.Column(db.Boolean, default=False)
    owner_id = db.Column(db.ForeignKey("user.id"))


with app.app_context():
    db.create_all()


@logins.user_loader
def load_user(id):
    return db.session.get(User, int(id))


def my_tasks():
    return Task.query.filter_by(owner_id=current_user.id)


def own_task(id):
    task = db.get_or_404(Task, id)
    return task if task.owner_id == current_user.id else abort(403)


def saved():
    db.session.commit()
    return redirect("/")


@app.route("/login", methods=["GET", "POST"])
def login():
    if (form := LoginForm()).validate_on_submit():
        login_user(User.query.filter_by(name=form.name.data, password=form.password.data).first_or_404())
        return redirect("/")
    return render_template("page.html", form=form)


@app.route("/", methods=["GET", "POST"])
@login_required
def home():
    if (form := NewTaskForm()).validate_on_submit():
        if not my_tasks().filter_by(title=form.title.data).count():
            db.session.add(Task(title=form.title.data, owner_id=current_user.id))
            return saved()
        form.title.errors.append("You already have this task.")
    return render_template("page.html", form=form, tasks=my_tasks())


@app.route("/tasks/<int:id>", methods=["GET", "POST"])
@login_required
def edit_task(id):
    if (form := EditTaskForm(obj=(task := own_task(id)))).validate_on_submit():
        form.populate_obj(task)
        return saved()
    return render_template("page.html", form=form)


@app.route("/tasks/<int:id>/delete", methods=["GET", "POST"])
@login_required
def delete_task(id):
    task = own_task(id)
    if (form := DeleteTaskForm()).validate_on_submit():
        db.session.delete(task)
        return saved()
    return render_template("page.html", form=form)


@app.route("/admins", methods=["GET", "POST"])
@login_required
def make_admin():
    if not current_user.is_admin:
        abort(403)
    if (form := AdminForm()).validate_on_submit():
        User.query.filter_by(name=form.name.data).first_or_404().is_admin = True
        return saved()
    return render_template("page.html", form=form)
