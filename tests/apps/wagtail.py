"""Wagtail, with a page type that has rich text. Its data is read from its database and media folder."""

from apps.outline import find
from apps.server import CACHE, PASSWORD, USER, App

MODEL = """

from wagtail.fields import RichTextField


class Article(Page):
    body = RichTextField(blank=True)
    content_panels = [*Page.content_panels, "body"]
"""
SETTINGS = """
WAGTAIL_ENABLE_UPDATE_CHECK = False
WAGTAIL_GRAVATAR_PROVIDER_URL = None
"""
SEED = f"""
from django.contrib.auth.models import User

User.objects.create_superuser({USER!r}, "mina@example.com", {PASSWORD!r})
"""
ARTICLES = """
from home.models import Article, HomePage

for title in {titles!r}:
    article = Article(title=title, body="<p>We are open on weekdays only.</p>")
    HomePage.objects.get().add_child(instance=article).save_revision().publish()
"""


class Wagtail(App):
    name = "wagtail"
    program = CACHE / "python-env/bin/python"
    sign_in_path = "/admin/login/"

    def prepare(self):
        self.run(self.program.with_name("wagtail"), "start", "news", ".")
        for path, text in ("home/models.py", MODEL), ("news/settings/base.py", SETTINGS):
            with (self.folder / path).open("a") as file:
                file.write(text)
        (self.folder / "home/templates/home/article.html").write_text("<h1>{{ page.title }}</h1>")
        self.run("manage.py", "makemigrations", "home")
        self.run("manage.py", "migrate")
        return ["manage.py", "runserver", "--noreload", f"127.0.0.1:{self.port}"]

    def seed(self):
        self.run(
            "manage.py",
            "shell",
            "--command",
            SEED + ARTICLES.format(titles=["Opening hours", "Prices", "Contact"]),
        )

    def add_articles(self, *titles):
        self.run("manage.py", "shell", "--command", ARTICLES.format(titles=titles))

    def sign_in(self, page):
        page.act("type", find(page, 'textbox "Username'), USER)
        page.act("type", find(page, r'\w+ "Password'), PASSWORD)
        page.act("click", find(page, 'button "Sign in"'))
