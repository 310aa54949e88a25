"""The shipped adapter on a real Django admin. The database is the judge of an edit."""

import sqlite3
from contextlib import closing

import pytest
from support.faces import outcome_of, webmcp
from support.real_sites import django_admin

import pywebmcp

BOOK = {"app": "library", "model": "book"}


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    return tmp_path_factory.mktemp("admin") / "library.db"


@pytest.fixture(scope="module")
def admin(database):
    with django_admin(database) as url:
        yield url


@pytest.fixture(scope="module")
def tab(admin):
    def confirm(request):
        return request.input["changes"].get("title") != "Declined"

    with pywebmcp.launch(adapter=f"django-admin={admin}", confirm=confirm) as browser:
        yield browser.open(admin)


@pytest.fixture
def page(tab, admin):
    tab.goto(admin + "../../enter/mina")
    return tab


@pytest.fixture
def stored(admin, database):
    def read():
        with closing(sqlite3.connect(database)) as connection:
            connection.row_factory = sqlite3.Row
            return {
                table: [dict(row) for row in connection.execute(f"select * from library_{table}")]
                for table in ("book", "book_genres", "chapter")
            }

    return read


def search(page, /, **input):
    return outcome_of(page.call, "search_admin_objects", BOOK | input)


def edit(page, id, **changes):
    return outcome_of(page.call, "edit_admin_object", BOOK | {"id": id, "changes": changes})


def test_models_are_listed(page):
    assert {"name": "Books", **BOOK} in page.call("list_admin_models").output


def test_search(page):
    assert search(page, query="Q&A #1").output == {
        "columns": ["Title", "Author", "Pages", "In print"],
        "rows": [{"id": "4", "cells": ["Q&A #1", "Ursula Le Guin", "203", "True"]}],
        "page": 1,
        "pages": 1,
    }
    assert [row["id"] for row in search(page, query="소년").output["rows"]] == ["1"]
    assert search(page, query="nothing like it").output["rows"] == []


def test_pages_of_results(page):
    assert search(page).output["pages"] == 2
    assert [row["id"] for row in search(page, page=2).output["rows"]] == ["4", "5"]
    assert "no such page" in search(page, page=3).error


def test_a_query_is_never_ignored(page):
    assert "no search box" in search(page, model="author", query="Han").error
    assert len(search(page, model="author").output["rows"]) == 2


def test_read(page):
    book = page.call("read_admin_object", BOOK | {"id": "1"}).output
    assert book["name"] == "소년이 온다"
    fields = {each["name"]: each["value"] for each in book["fields"]}
    expected = {
        "author": "Han Kang",
        "genres": ["novel", "sci_fi/2A"],
        "in_print": True,
        "signed": False,
        "chapter_set-1-heading": "Two",
    }
    assert expected.items() <= fields.items()
    assert not [name for name in fields if "csrf" in name or "__prefix__" in name]
    assert book["read_only"][0].split() == ["Shelf:", "B-7"]


def test_an_id_that_the_admin_escapes(page):
    (row,) = search(page, model="genre", query="sci").output["rows"]
    assert (
        page.call("read_admin_object", BOOK | {"model": "genre", "id": row["id"]}).output["name"]
        == "sci_fi/2A"
    )


def test_a_missing_object_is_named(page):
    assert "exist" in outcome_of(page.call, "read_admin_object", BOOK | {"id": "99"}).error
    assert "exist" in edit(page, "99", pages=1).error


def test_an_edit_changes_only_what_it_names(page, stored):
    expected = stored()
    expected["book"][1]["title"] = "빼앗긴 자들 & $id"
    assert "changed successfully" in edit(page, "2", title="빼앗긴 자들 & $id").output["saved"]
    assert stored() == expected


def test_each_kind_of_field_can_be_edited(page, stored):
    changes = {"author": "Han Kang", "genres": ["essay"], "in_print": False, "chapter_set-1-heading": "Last"}
    assert edit(page, "3", pages=7, **changes).status == "ok"
    now = stored()
    assert {"author_id": 1, "in_print": 0, "pages": 7}.items() <= now["book"][2].items()
    assert [row["genre_id"] for row in now["book_genres"] if row["book_id"] == 3] == ["essay"]
    assert [row["heading"] for row in now["chapter"] if row["book_id"] == 3] == ["One", "Last"]


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"pages": -1}, ["pages", "greater than or equal to 0"]),
        ({"signed": True}, ["Only a hardback"]),
        ({"chapter_set-0-heading": ""}, ["chapter_set-0-heading", "required"]),
        ({"titel": "A typo"}, ["titel"]),
        ({"shelf": "A-1"}, ["shelf"]),
        ({"cover": "other.png"}, ["cover"]),
        ({"_addanother": "1"}, ["_addanother"]),
        ({"title": "Declined"}, ["approv"]),
    ],
)
def test_a_rejected_edit_says_why_and_saves_nothing(page, stored, changes, said):
    before = stored()
    outcome = edit(page, "5", **changes)
    assert outcome.status in ("failed", "refused")
    assert all(words in outcome.error for words in said), outcome.error
    assert stored() == before


def test_a_viewer_reads_and_cannot_edit(page, admin, stored):
    page.goto(admin + "../../enter/jun")
    before = stored()
    assert search(page, query="Lavinia").output["rows"][0]["id"] == "5"
    assert "Lavinia" in str(page.call("read_admin_object", BOOK | {"id": "5"}).output["read_only"])
    assert edit(page, "5", pages=1).status == "refused"
    assert stored() == before


def test_a_sign_in_wall_is_not_an_empty_result(admin):
    result = webmcp(
        *("call", "search_admin_objects", "app=library", "model=book", "--json"),
        *("--url", admin, "--adapter", f"django-admin={admin}"),
    )
    assert '"sign_in_required"' in result.stdout, result


def test_the_examples_pass(admin):
    with pywebmcp.launch(profile="admin") as browser:
        browser.open(admin + "../../enter/mina")
    result = webmcp("adapter", "test", f"django-admin={admin}", "--profile", "admin")
    assert result.returncode == 0, result
