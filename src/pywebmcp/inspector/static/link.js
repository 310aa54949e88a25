import { $, complain } from "./dom.js";

const WRONG_TOKEN = 4401;
/** @type {Map<number, PromiseWithResolvers<Inspector.Loose>>} */
const pending = new Map();
let asked = 0;
let maxInput = 0;
/** @type {WebSocket} */
let socket;

/** @param {(news: Inspector.Loose) => void} onNews */
export function connect(onNews) {
  // A fragment is never sent, and session storage, unlike a cookie, belongs to this port alone.
  const token = location.hash.slice(1) || sessionStorage.getItem("token") || "";
  history.replaceState(null, "", "/");
  addEventListener("hashchange", () => location.reload());
  socket = new WebSocket(`ws://${location.host}/`);
  socket.onopen = () => socket.send(token);
  socket.onmessage = ({ data }) => {
    const news = JSON.parse(data);
    if (news.hello) {
      sessionStorage.setItem("token", news.hello.token);
      maxInput = news.hello.maxInput;
    }
    if (!news.reply) return onNews(news);
    if (news.error) pending.get(news.reply)?.reject(new Error(news.error));
    else pending.get(news.reply)?.resolve(news.value);
    pending.delete(news.reply);
  };
  socket.onclose = ({ code }) => {
    $("link").textContent = "Disconnected";
    $("link").className = "";
    $("app").inert = $("address").inert = $("strip").inert = $("lost").hidden = true;
    const cause = code === WRONG_TOKEN ? "This tab has no valid token." : "The connection has ended.";
    complain("trouble", `${cause} Open the link that “webmcp inspect” printed.`);
  };
}

/** @param {string} name @param {Inspector.Loose} details @returns {Promise<Inspector.Loose>} */
export async function ask(name, details) {
  // The server answers a message that is too large by hanging up.
  if (details.input?.length > maxInput)
    throw new Error(`The input is over ${maxInput.toLocaleString("en")} characters. Send less.`);
  const reply = Promise.withResolvers();
  pending.set(++asked, reply);
  socket.send(JSON.stringify([asked, name, details]));
  return reply.promise;
}
