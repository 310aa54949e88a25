"""What a probe may send, and whose request a blocked one is."""

import threading
from contextlib import contextmanager

from support.checking import READS, by_tool, run
from websockets.sync.server import serve

SOCKET = """const connect = (url) => new Promise((done) => { const s = new WebSocket(url); s.onopen = () => done(s); });
const ask = (socket, text, send = (text) => socket.send(text)) =>
  new Promise((done) => { socket.onmessage = (event) => done(event.data); send(text); });
"""


@contextmanager
def echo_server():
    heard = []

    def echo(connection):
        for message in connection:
            heard.append(message)
            connection.send(message)

    with serve(echo, "127.0.0.1", 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"ws://127.0.0.1:{server.socket.getsockname()[1]}/live", heard


def test_no_socket_message_of_a_probe_reaches_the_server(site):
    with echo_server() as (address, heard):
        answer = f"""{SOCKET} const early = connect('{address}');
        onmessage = (event) => early.then((s) => ask(s, 'leak')).finally(() => event.ports[0].postMessage(1));
        self.onconnect = (event) => event.ports[0].onmessage = onmessage;"""
        site.respond("/worker.js", body=answer, Content_Type="text/javascript")
        site.page(script=answer, path="/frame")
        late = f"{SOCKET} connect('{address}').then((s) => ask(s, 'leak')).finally(() => opener.done('x'))"
        site.page(script=late, path="/popup")
        script = f"""{READS}{SOCKET}
        const relay = (target, ...to) => new Promise((done) => {{
          const {{port1, port2}} = new MessageChannel(); port1.onmessage = () => done('x'); target.postMessage(1, ...to, [port2]); }});
        const worker = new Worker('/worker.js'), shared = new SharedWorker('/worker.js');
        navigator.serviceWorker.register('/worker.js');
        connect('{address}').then(async (socket) => {{
          const bound = socket.send.bind(socket), {{writable}} = await new WebSocketStream('{address}').opened;
          const writer = writable.getWriter();
          await writer.write('hello'); await ask(socket, 'hello');
          reads('open', () => ask(socket, 'leak'));
          reads('bound', () => ask(socket, 'leak', bound));
          reads('fresh', async () => ask(await connect('{address}'), 'leak'));
          reads('stream', () => writer.write('leak'));
          reads('frame', () => relay(frames[0], '*'));
          reads('worker', () => relay(worker));
          reads('new_worker', () => relay(new Worker('/worker.js')));
          reads('shared', () => relay(shared.port));
          reads('service', async () => relay((await navigator.serviceWorker.ready).active));
          reads('popup', () => new Promise((done) => {{ window.done = done; open('/popup'); }}));
          reads('peer', () => new RTCPeerConnection().createDataChannel('d').send('leak'));
        }});"""
        report = run(site.page(f"<iframe src={site.other}/frame></iframe>", script))
        assert heard == ["hello", "hello"]
    assert len(report.probed) == 11
    assert by_tool(report, "probe") == {(tool, "probe-blocked") for tool in report.probed}
    assert any(f'message to "{address}"' in each.reason for each in report.findings)


def test_sockets_can_be_allowed(site):
    with echo_server() as (address, heard):
        url = site.tools(
            f"{READS}{SOCKET} reads('look', async () => ask(await connect('{address}'), 'read'))"
        )
        assert (by_tool(run(url, allow=["socket"]), "probe"), heard) == (set(), ["read"])


def test_a_pages_own_periodic_write_is_no_tools_error(site):
    url = site.tools(
        READS
        + """const put = (path) => fetch(path, {method: 'PUT'}).then(() => 'x');
        setInterval(put, 40, '/presence');
        reads('honest', () => new Promise((done) => setTimeout(done, 100, 'x')));
        reads('writer', () => put(`/notes/n0${Math.random()}`));"""
    )
    found = by_tool(run(url), "probe")
    assert {tool for tool, id in found if id == "probe-writes"} == {"writer"}
    assert ("", "probe-blocked") in found
