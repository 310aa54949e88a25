from flask_wtf import FlaskForm
from wtforms import BooleanField, PasswordField, StringField
from wtforms.validators import DataRequired, Length


class LoginForm(FlaskForm):
    name = StringField("Name")
    password = PasswordField("Password")


class NewTaskForm(FlaskForm):
    title = StringField("Title", [DataRequired(), Length(max=80)], description="What has to be done.")


class EditTaskForm(FlaskForm):
    title = StringField("Title", [DataRequired(), Length(max=80)])
    done = BooleanField("Done")


class DeleteTaskForm(FlaskForm):
    pass


class AdminForm(FlaskForm):
    name = StringField("Name", [DataRequired()])
