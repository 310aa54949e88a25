import base64
import html
import re
from pathlib import Path

from apps.outline import find
from apps.tasks import FILES, LINES, NAMES, WORDS, File, Task, each_of

EDITOR = 'textbox(?! "Title)'


def live_paragraphs(app, title):
    query = "select body from home_article join wagtailcore_page on id = page_ptr_id where live and title = ?"
    bodies = app.rows(query, title)
    assert len(bodies) == 1
    return [html.unescape(each) for each in re.findall(r"<p[^>]*>(.*?)</p>", bodies[0][0])]


def publish(page):
    page.act("click", find(page, 'button "More actions"'))
    page.act("click", find(page, 'button "Publish"'))


def publish_article(page, values):
    page.act("type", find(page, 'textbox "Title'), values["title"])
    page.act("type", find(page, EDITOR, after="tabpanel"), values["body"])
    publish(page)


def publish_through_an_adapter(page, values):
    page.call("publish_article", values)


def article_is_live(app, values):
    assert live_paragraphs(app, values["title"]) == values["body"].splitlines()


def make_words_bold(page, values):
    page.act("select_text", find(page, EDITOR, after="tabpanel"), values["words"])
    page.act("press", text="Control+b")
    publish(page)


def words_are_bold(app, values):
    [paragraph] = live_paragraphs(app, "Opening hours")
    assert f"<b>{values['words']}</b>" in paragraph
    assert re.sub("</?b>", "", paragraph) == "We are open on weekdays only."


def add_sentence(page, values):
    page.act("insert", find(page, EDITOR, after="tabpanel"), values["sentence"])
    publish(page)


def sentence_is_added(app, values):
    assert live_paragraphs(app, "Prices") == ["We are open on weekdays only." + values["sentence"]]


def add_document(page, values):
    page.act("upload", find(page, "file"), values["file"])
    page.act("type", find(page, 'textbox "Title'), values["title"])
    page.act("click", find(page, 'button "Update"'))


def add_image(page, values):
    page.act("type", find(page, 'textbox "Title'), values["title"])
    page.act("upload", find(page, "file"), values["file"])
    page.act("click", find(page, 'button "Upload"'))


def is_stored_in(table):
    def check(app, values):
        files = app.rows(f"select file from {table} where title = ?", values["title"])
        assert [(app.folder / "media" / file).read_bytes() for [file] in files] == [
            Path(values["file"]).read_bytes()
        ]

    return check


def move_page_to_top(page, values):
    first = find(page, 'button "Drag')
    page.act("drag", find(page, rf'button "Drag.*\n.*"{values["title"]}"'), first)


def page_is_first(app, values):
    assert app.rows("select title from wagtailcore_page where depth = 3 order by path")[0] == (
        values["title"],
    )


def add_article(app, values):
    if not app.rows("select 1 from wagtailcore_page where title = ?", values["title"]):
        app.add_articles(values["title"])


def restore_articles(app, values):
    """The editor opens a page's latest revision, and a page with none as it is stored."""
    app.rows(
        "update wagtailcore_page set latest_revision_id = null, has_unpublished_changes = 0 where id in (4, 5)"
    )
    app.rows(
        "update home_article set body = '<p>We are open on weekdays only.</p>' where page_ptr_id in (4, 5)"
    )


NEW_ARTICLE = "/admin/pages/add/home/article/3/"
PIXEL = base64.b64decode("R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7")
TASKS = [
    Task(
        move_page_to_top,
        page_is_first,
        "/admin/pages/3/?ordering=ord",
        {"title": "Contact"},
        again=each_of(title=[f"Page: {each}" for each in WORDS]),
        arrange=add_article,
    ),
    Task(
        publish_article,
        article_is_live,
        NEW_ARTICLE,
        {"title": "Spring menu", "body": '봄나물 비빔밥을 시작합니다.\nIt\'s "fresh" & cheap.'},
        again=each_of(title=WORDS, body=LINES),
    ),
    Task(
        publish_through_an_adapter,
        article_is_live,
        NEW_ARTICLE,
        {"title": "Holiday notice", "body": '설날에는 쉽니다.\nWe say "thank you".'},
        "adapter",
        needs_approval=True,
    ),
    Task(
        make_words_bold,
        words_are_bold,
        "/admin/pages/4/edit/",
        {"words": "weekdays"},
        again=each_of(words=["We", "are open", "only", "open", "week"]),
        arrange=restore_articles,
    ),
    Task(
        add_sentence,
        sentence_is_added,
        "/admin/pages/5/edit/",
        {"sentence": " 커피는 3,000원입니다."},
        again=each_of(sentence=[f" {each}" for each in WORDS]),
        arrange=restore_articles,
    ),
    Task(
        add_document,
        is_stored_in("wagtaildocs_document"),
        "/admin/documents/multiple/add/",
        {"title": '가격표 "2027"', "file": File("prices.csv", b"tea,3\ncoffee,4\n")},
        again=each_of(title=WORDS, file=FILES),
        needs_approval=True,
    ),
    Task(
        add_image,
        is_stored_in("wagtailimages_image"),
        "/admin/images/add/",
        {"title": "Shop logo", "file": File("logo.gif", PIXEL)},
        again=each_of(title=WORDS, file=[File(f"{each}.gif", PIXEL + each.encode()) for each in NAMES]),
        needs_approval=True,
    ),
]
