// The picture of the current tab. It is taken often while something happens, and seldom otherwise.
import { $, complain } from "./dom.js";
import { examine } from "./findings.js";
import { ask } from "./link.js";
import { currentTab } from "./tabs.js";

const SOON_MS = 120;
const LATEST_MS = 3000;

const pictures = /** @type {HTMLImageElement[]} */ ([$("picture"), $("thumbnail")]);
/** The tab that is shown. Each has its own turn, so a stuck one holds up no other.
 * @type {{tab?: string, busy?: boolean, failed?: boolean, scale?: number}} */
let subject = {};
let pause = SOON_MS;
let timer = 0;

/** The point of the page that is under the pointer, if a picture shows. @param {MouseEvent} event */
export function pointAt({ clientX, clientY }) {
  if (!subject.scale) return;
  const { left, top, width } = pictures[0].getBoundingClientRect();
  const ratio = pictures[0].naturalWidth / width / subject.scale;
  return { x: (clientX - left) * ratio, y: (clientY - top) * ratio };
}

/** @param {string} problem */
function flag(problem) {
  for (const id of ["picture-problem", "thumbnail-problem"]) complain(id, problem);
  for (const each of pictures) each.classList.toggle("stale", !!problem);
}

async function take() {
  const [mine, tab] = [subject, currentTab()];
  if (mine.busy || !tab || document.hidden) return;
  if (tab.dialog) return flag("A dialog blocks the page.");
  mine.busy = true;
  const { src, scale, message = "" } = await ask("picture", { tab: tab.id }).catch((error) => error);
  if (mine !== subject) return;
  if (!currentTab()?.dialog) flag(message);
  if (!!message !== !!mine.failed) examine();
  Object.assign(mine, { busy: false, failed: !!message, scale: scale ?? mine.scale });
  if (src && src !== pictures[0].src)
    for (const each of pictures) Object.assign(each, { src, hidden: false });
  clearTimeout(timer);
  timer = setTimeout(take, pause);
  pause = Math.min(pause * 2, $("page").hidden ? LATEST_MS : LATEST_MS / 3);
}

/** Call it whenever the page may have changed. */
export function takePicture() {
  const tab = currentTab()?.id;
  if (tab !== subject.tab || !tab) {
    subject = { tab };
    for (const each of pictures) Object.assign(each, { hidden: true }).removeAttribute("src");
    flag(tab ? "" : "No page is open.");
  }
  pause = SOON_MS;
  take();
}

document.addEventListener("visibilitychange", takePicture);
