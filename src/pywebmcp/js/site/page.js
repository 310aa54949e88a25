// Bringing the visible page up to date after a call.

const REGION = "data-webmcp-region";
const REFRESH_LIMIT_MS = 10_000;

/** The regions that have followed an address of ours, and so must follow Back too. @type {Set<string>} */
const addressed = new Set(history.state?.webmcp);
let refreshing = Promise.resolve();
/** @type {(() => void)[]} */
const afterAnswer = [];

/** @param {string} tool @param {unknown} input @param {unknown} result */
export function announce(tool, input, result) {
  document.dispatchEvent(new CustomEvent("webmcp:result", { detail: { tool, input, result } }));
}

/** Unlike DOMParser, neither parser here is a Trusted Types sink. @returns {Promise<ParentNode | null>} */
const freshPage = () =>
  new Promise((resolve) => {
    const request = new XMLHttpRequest();
    request.open("GET", location.href);
    request.setRequestHeader("Accept", "text/html");
    request.setRequestHeader("Cache-Control", "no-cache");
    /** @type {any} */
    const template = document.createElement("template");
    // Chromium 150, known by its older API, crashes on a tool form in a document that has no window.
    const asText = Reflect.get(window, "ModelContext")?.prototype.executeTool?.length > 1 && template.setHTML;
    if (!asText) request.responseType = "document";
    request.timeout = REFRESH_LIMIT_MS;
    request.onloadend = () => {
      if (asText) template.setHTML(request.response, { sanitizer: {} });
      resolve(asText ? template.content : request.response);
    };
    request.send();
  });

/** The element itself stays, so that a live region is read out. @param {Element} region @param {Element} fresh */
function replace(region, fresh) {
  const focused = region.querySelector(":focus")?.id;
  for (const name of region.getAttributeNames()) if (!fresh.hasAttribute(name)) region.removeAttribute(name);
  for (const { name, value } of fresh.attributes)
    if (region.getAttribute(name) !== value) region.setAttribute(name, value);
  region.replaceChildren(...fresh.childNodes);
  if (focused) document.getElementById(focused)?.focus();
  Reflect.get(window, "htmx")?.process(region);
}

/** @param {string[]} names @param {Element} [form] */
function refresh(names, form) {
  /** @param {ParentNode | null} page @param {string} name */
  const find = (page, name) => [...(page?.querySelectorAll(`[${REGION}="${CSS.escape(name)}"]`) ?? [])];
  // In turn, so that an older page never replaces a newer one.
  refreshing = refreshing
    .then(async () => {
      if (!names.some((name) => find(document, name).length)) return;
      const page = await freshPage();
      for (const name of names) {
        const regions = find(document, name);
        find(page, name).forEach((fresh, index) => {
          const region = regions[index];
          // Removing a form cancels its call, so the answer goes first.
          if (region?.contains(form ?? null)) afterAnswer.push(() => replace(region, fresh));
          else if (region) replace(region, fresh);
        });
      }
    })
    .catch(reportError);
  return refreshing;
}

/** @param {import("./request.js").Effects} effects @param {Element} [form] The form that made the call. */
export async function update({ refresh: names = [], push }, form) {
  if (push && new URL(push, location.href).href !== location.href) {
    for (const name of names) addressed.add(name);
    // The entry outlasts this document, which a reload or a visit to another page ends.
    history.pushState({ webmcp: [...addressed] }, "", push);
  }
  await refresh(names, form);
}

/** Makes the replacements that had to wait for a form's answer. */
export function finishUpdate() {
  for (const work of afterAnswer.splice(0)) setTimeout(work);
}

addEventListener("popstate", ({ state }) => {
  for (const name of state?.webmcp ?? []) addressed.add(name);
  refresh([...addressed]);
});
// Back can bring a page out of the browser's memory, as it was before the calls made on later pages.
addEventListener("pageshow", ({ persisted }) => {
  if (persisted) refresh([...document.querySelectorAll(`[${REGION}]`)].map((each) => `${each.getAttribute(REGION)}`));
});
