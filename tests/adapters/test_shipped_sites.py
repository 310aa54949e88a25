"""The shipped adapters on Debian's Python documentation and on a real Datasette."""

import pytest
from support.faces import outcome_of, webmcp
from support.real_sites import datasette, python_docs
from support.site import Site

import pywebmcp


@pytest.fixture(scope="module")
def urls(tmp_path_factory):
    with python_docs() as docs, datasette(tmp_path_factory.mktemp("datasette")) as data:
        yield {"sphinx": docs, "datasette": data}


@pytest.fixture(scope="module")
def adapted(urls):
    with pywebmcp.launch(adapter=[f"{name}={url}" for name, url in urls.items()]) as browser:
        yield browser


@pytest.fixture(scope="module")
def docs(adapted, urls):
    return adapted.open(urls["sphinx"] + "library/os.html")


@pytest.fixture(scope="module")
def data(adapted, urls):
    return adapted.open(urls["datasette"] + "city/trees")


def test_each_search_gives_its_own_results(docs, urls):
    first = docs.call("search_docs", {"query": "lru_cache"}).output
    assert first[0] == {
        "title": "functools.lru_cache",
        "url": urls["sphinx"] + "library/functools.html#functools.lru_cache",
    }
    assert docs.call("search_docs", {"query": "zqxjzqxj"}).output == []


def test_look_up_then_read(docs):
    found = docs.call("look_up_docs", {"name": "JSON.dumps"}).output
    text = docs.call("read_docs", {"url": found[0]["url"]}).output
    assert "json.dumps(" in text and "json.loads(" in text
    part = docs.call("read_docs", {"url": "library/json.html", "anchor": "json.dumps"}).output
    assert part.startswith("json.dumps(") and "json.loads(" not in part
    assert docs.call("look_up_docs", {"name": "'], a, ['"}).output == []


def test_read_stays_in_the_documentation(docs):
    outcome = outcome_of(docs.call, "read_docs", {"url": "../../private"})
    assert outcome.status == "refused"
    assert "404" not in outcome.error


def test_databases_and_tables(data):
    assert data.call("list_databases").output == [{"database": "city", "tables": 2, "views": 0}]
    trees = {
        "table": "trees",
        "columns": ["id", "species", "street", "height"],
        "rows": 3,
        "searchable": True,
    }
    assert data.call("list_tables", {"database": "city"}).output[1:] == [trees]


def test_read_table(data):
    def read(**input):
        return outcome_of(data.call, "read_table", {"database": "city", "table": "trees"} | input)

    first = read(search="ginkgo", limit=1).output
    assert (first["total"], first["rows"][0]["street"]) == (2, "세종대로")
    assert read(search="ginkgo", next=first["next"]).output["rows"][0]["street"] == "High Street"
    assert read(search="baobab").output["rows"] == []
    assert str(read(table="bus stops/2024.v1").output["rows"][0]["id"]) == "9007199254740993"
    assert "cannot be searched" in read(table="bus stops/2024.v1", search="x").error


def test_sql(data):
    def query(sql, database="city"):
        return outcome_of(data.call, "query_database", {"database": database, "sql": sql})

    assert query("select id from trees where street = 'Mill & Main'").output == {
        "rows": [{"id": 2}],
        "truncated": False,
    }
    assert query("select id from trees where 0").output["rows"] == []
    assert "no such table: nope" in query("select * from nope").error
    assert "must be a SELECT" in query("delete from trees").error
    assert "403" in query("select * from pay", "payroll").error


@pytest.mark.parametrize("name", ["sphinx", "datasette"])
def test_the_examples_pass(urls, name):
    result = webmcp("adapter", "test", f"{name}={urls[name]}")
    assert result.returncode == 0, result


def test_other_markup_is_drift_and_not_an_empty_result():
    site = Site()
    site.page()
    site.page(
        "<div id=changelist-form><table id=renamed><tr><td>A</table><p class=paginator>1</div>", path="/a/b/"
    )
    site.page("<ul class=renamed><li><a href=a.html#b>b</a></ul>", path="/genindex.html")
    site.page('<link type="application/json+datasette" href=/city.json>', path="/city")
    site.respond("/city.json", body='{"records": []}', Content_Type="application/json")
    calls = {
        "search_admin_objects": {"app": "a", "model": "b"},
        "look_up_docs": {"name": "b"},
        "list_tables": {"database": "city"},
        "query_database": {"database": "city", "sql": "select 1"},
    }
    with pywebmcp.launch(
        adapter=[f"{name}={site.url}" for name in ("django-admin", "sphinx", "datasette")]
    ) as browser:
        page = browser.open(site.url)
        for tool, input in calls.items():
            outcome = outcome_of(page.call, tool, input)
            assert outcome.status == "refused", outcome
            assert "step" in outcome.error.lower()
    site.close()
