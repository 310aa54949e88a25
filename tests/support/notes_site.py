"""A site that saves a note. Its page sends the note in one of several ways, and its server gives one of several answers."""

import json

from support.bundles import htmx, react_app, script_tag
from support.site import document, response

TITLE = "Buy milk"
TAKEN = "That title is taken."
SLOW = 2.5

SIGN_IN = """<title>Sign in</title><h1>Sign in</h1><form method=post><label>Name <input name=user></label>
<label>Password <input type=password name=password></label><button>Sign in</button></form>"""

# Like many pages, this one takes any answer below 400 for success, even the sign-in page.
SEND_JSON = """async function save(fields) {
  try {
    const response = await fetch("/notes", {method: "POST", headers: {Accept: "application/json"}, body: new URLSearchParams(fields)});
    const {error} = await response.json().catch(() => ({}));
    if (error) {
      const field = document.querySelector("[name=title]");
      field.classList.add("is-invalid");
      field.parentElement.after(Object.assign(document.createElement("div"), {className: "invalid-feedback", textContent: error}));
    } else message.textContent = response.ok ? "Note saved." : "Something went wrong.";
  } catch {
    message.textContent = "You seem to be offline.";
  }
}"""

SCRIPTS = {
    "fetch": SEND_JSON
    + """document.forms[0].addEventListener("submit", (event) => { event.preventDefault(); save(new FormData(event.target)); });""",
    "click": SEND_JSON
    + """document.querySelector("button").addEventListener("click", () => save({title: document.querySelector("input").value}));""",
    "xhr": """document.addEventListener("submit", (event) => {
      event.preventDefault();
      const request = new XMLHttpRequest();
      request.open("POST", event.target.action);
      request.setRequestHeader("X-Requested-With", "XMLHttpRequest");
      request.onload = () => {
        if (request.responseURL !== event.target.action) location.assign(request.responseURL);
        else document.querySelector("main").innerHTML = request.responseText;
      };
      request.onerror = () => message.textContent = "You seem to be offline.";
      request.send(new URLSearchParams(new FormData(event.target)));
    });""",
}

# An interval whose requests overlap, a long poll by POST, an event stream, and analytics that fail.
POLLING = """const show = (id) => (text) => document.getElementById(id).textContent = text;
setInterval(() => fetch("/unread").then((response) => response.text()).then(show("unread")), 250);
(async () => { for (;;) await fetch("/updates", {method: "POST", body: "after=0"}); })();
new EventSource("/events").onmessage = (event) => show("online")(event.data);
setInterval(() => fetch(`${ANALYTICS}/collect`, {method: "POST", body: "event=heartbeat"}).catch(() => {}), 200);
setInterval(() => navigator.sendBeacon("/metrics", "event=timing"), 300);"""
POLLED = ["/unread", "/updates", "/events", "/collect", "/metrics"]


class NotesSite:
    """`received` lists the titles that reached the server, and `saved` those that it kept."""

    def __init__(self, site, way, answer, *, polling):
        self.site, self.way, self.answer, self.polling = site, way, answer, polling
        self.received, self.saved = [], []
        self.library = ""
        if way in ("htmx", "react"):
            self.library = script_tag(site, htmx() if way == "htmx" else react_app("note"))
        self.url = site.respond("/notes/new", body=self.layout("" if way == "react" else self.form()))
        site.handle("/notes", self.create)
        site.handle("/notes/1", lambda request: self.render(request, 200, f"<h1>{TITLE}</h1>", {"id": 1}))
        site.page(SIGN_IN, path="/login")
        site.delay("/unread", 0.3, body="3 unread")
        site.delay("/updates", 1, body="[]")
        site.handle("/events", lambda request: response(body=self.events(), Content_Type="text/event-stream"))
        site.respond("/collect", 500, Access_Control_Allow_Origin="*")
        site.respond("/metrics", 503)

    def await_polling(self):
        for path in POLLED if self.polling else []:
            self.site.await_request(path)

    def events(self):
        online = 0
        while not self.site.closed.wait(0.2):
            online += 1
            yield f"data: {online} online\n\n"

    def form(self, error=""):
        value = TITLE if error or self.way == "click" else ""
        field = f'<label>Title <input name=title value="{value}"></label>'
        if error:
            field += f"<ul class=errorlist><li>{error}</ul>"
        if self.way == "click":
            return f"{field}<button type=button>Save</button>"
        target = "hx-post=/notes hx-target=main" if self.way == "htmx" else "method=post action=/notes"
        tool = 'toolname=add_note tooldescription="Add a note." toolautosubmit'
        return f"<form {target} {tool}>{field}<button>Save</button></form>"

    def layout(self, content):
        header = "<title>Notes</title><header>Notes <span id=unread></span> <span id=online></span></header>"
        polling = f'const ANALYTICS = "{self.site.other}"; {POLLING}' if self.polling else ""
        script = SCRIPTS.get(self.way, "") if "name=title" in content else ""
        return document(f"{header}<main>{content}</main><p id=message></p>{self.library}", script + polling)

    def render(self, request, status, html, data):
        """JSON for an API client, a fragment for htmx and XHR, and a whole page for a navigation."""
        if request.headers["Accept"] == "application/json":
            return response(status, json.dumps(data), Content_Type="application/json")
        fragment = "HX-Request" in request.headers or "X-Requested-With" in request.headers
        return response(status, html if fragment else self.layout(html))

    def create(self, request):
        self.received += request.data["title"]
        match self.answer:
            case "invalid_422" | "invalid_200":
                return self.render(request, int(self.answer[-3:]), self.form(TAKEN), {"error": TAKEN})
            case "expired_303":
                return response(303, Location="/login?next=/notes/new")
            case "expired_401":
                return self.render(request, 401, "<p>Your session has ended.</p>", {})
            case "error_500":
                return response(500, "<h1>Internal Server Error</h1>")
            case "slow":
                self.site.closed.wait(SLOW)
        self.saved += request.data["title"]
        match self.answer:
            case "redirect":
                return response(303, Location="/notes/1")
            case "dropped":
                return response(None)
            case "hang":
                self.site.closed.wait()
        return self.render(request, 200, "<p>Note saved.</p>", {"id": 1})
