"""ORM rows and lazy translations on their way to an agent."""

import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

import pytest
import sqlmodel
from pydantic import BaseModel
from sqlalchemy import create_engine, select
from sqlalchemy.orm import DeclarativeBase, Mapped, MappedAsDataclass, Session, mapped_column

from pywebmcp.site._lazy import LazyText
from pywebmcp.site._results import BadResult, ResultType


class Base(MappedAsDataclass, DeclarativeBase):
    pass


class Account(Base):
    __tablename__ = "account"
    name: Mapped[str] = mapped_column(primary_key=True)
    password: Mapped[str]


class Named(sqlmodel.SQLModel):
    name: str = sqlmodel.Field(primary_key=True)


class Subscriber(Named, table=True):
    password: str


class Shown(BaseModel):
    name: str


def test_rows_of_an_open_session_show_the_declared_fields():
    with create_engine("sqlite://").connect() as connection, Session(connection) as session:
        Base.metadata.create_all(connection)
        session.add(Account("mina", "secret"))
        session.commit()
        for rows in session.scalars(select(Account)), session.query(Account):
            assert ResultType(list[Shown]).write(rows) == '[{"name":"mina"}]'


@pytest.mark.parametrize("table", [Account, Subscriber])
def test_a_row_is_refused_unless_the_type_names_its_fields(table):
    row = table(name="mina", password="secret")
    assert ResultType(Shown).write(row) == '{"name":"mina"}'
    after_a_translation = (tuple[str, Any], (LazyText(str), row))
    for kind, result in (Any, row), (dict, {"rows": [row]}), (Any, iter([row])), after_a_translation:
        with pytest.raises(BadResult):
            ResultType(kind).write(result)


def test_a_sqlmodel_row_shows_no_more_than_the_model_that_the_type_names():
    row = Subscriber(name="mina", password="secret")
    assert ResultType(tuple[Named, Any]).write((row, row)) == '[{"name":"mina"},{"name":"mina"}]'
    assert "secret" in ResultType(Subscriber).write(row)
    for kind, result in (list, row), (list[list], [row]), (list[list], iter([row])):
        with pytest.raises(BadResult):
            ResultType(kind).write(result)


def test_djangos_translations_and_querysets(tmp_path):
    tests = shutil.copy(Path(__file__).parent / "apps/django_habits.py", tmp_path)
    command = [sys.executable, "-m", "pytest", "-q", "--tb=short", "--disable-plugin-autoload", tests]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
