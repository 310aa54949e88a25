"""Which links a crawl follows. The site's own record of requests is the judge."""

from support.checking import run

# Most of the words are Polish, which no list of ours knows.
ACTING = """
<a href=/requests/7/approve>Approve</a> <a href=/weg>Löschen</a> <a href=/konto/usun>Usuń</a>
<a href=/zatwierdz/7>Zatwierdź</a> <a href=/zrob?id=7>Zrób</a> <a href=/a data-method=post>Tak</a><a href=/a>a</a>
<ul><li><a href=/przyjmij/1>Przyjmij Minę</a><li><a href=/przyjmij/2>Przyjmij Bo</a><li><a href=/przyjmij/3>Przyjmij Ala</a></ul>
<nav><a href=/b hx-post=/b>Tak</a><a href=/c onclick='return confirm()'>Tak</a><a href=/d role=button>Tak</a>
<a href=/e rel=nofollow>Tak</a><a href=/f?_wpnonce=hunter2>Tak</a><a href=/g?action=tak>Tak</a><a href=/h?tak=7>Tak</a>
<a href=/orders/7/zatwierdz>Tak</a><a href=/i/0123456789abcdef0123456789abcdeZ>Tak</a></nav>
<a href=/w/1>승인</a><a href=/w/2>Przyjmij</a><a href=/w/3>Odrzuć</a><a href=/n>Mark as read</a><a href=/o>Freigeben</a>
<form><a href=/j>Tak</a></form><table><tr><td><a href=/k>Tak</a></table><h2>Order <a href=/l/m>Tak</a></h2>"""
PAGES = [
    "/my/profile",
    "/orders",
    "/orders/7",
    "/post?id=3",
    "/user/1/change",
    "/doc/a.html",
    "/t/a",
    "/t/b",
    "/t/c",
]
PLAIN = """<nav><a href={}>Profil</a></nav><a href={}>Zamówienia</a><table><tr><td><a href={}>7</a></table>
<h2><a href={}>Wpis</a></h2><table><tr><th><a href={}>Mina</a></table><a href={}>Opis</a>
<a href={}>Herbata</a><a href={}>Kawa</a><a href={}>Sok</a>""".format(*PAGES)


def test_only_navigation_is_followed(site):
    paths = [page.partition("?")[0] for page in PAGES]
    for path in paths:
        site.tools("tool('t')", path)
    report = run(site.page(ACTING + PLAIN, "tool('t')"), crawl=True, probe=False, max_pages=50)
    assert list(report.pages) == ["/", *PAGES]
    assert {path for path in site.requests if "well-known" not in path} == {"/", *paths}
    (said,) = report.skipped
    assert all(text in said for text in ('"/requests/*/approve"', '"/weg"', '"/i/*"', "--include"))
    assert "hunter2" not in said


def test_what_was_left_out_can_be_included(site):
    for path in ("/orders/7/history", "/orders/8/history", "/help/cancel"):
        site.tools("tool('t')", path)
    url = site.page("".join(f"<a href={path}>More</a>" for path in site.routes), "tool('t')")
    report = run(url, crawl=True, include=["/orders/*/history", "/help/*"], exclude=["/orders/8/*"])
    assert (list(report.pages), report.skipped) == (["/", "/orders/7/history", "/help/cancel"], [])
