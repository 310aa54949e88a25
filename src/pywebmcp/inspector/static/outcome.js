import { badge, code, h } from "./dom.js";

/** Shows work as running in `place`, and then its outcome. Outcomes of work that overlaps stay side by side.
 * @param {HTMLElement} place @param {string} name @param {Promise<Inspector.Loose>} work */
export async function showOutcome(place, name, work) {
  /** @param {string} status */
  const head = (status, reason = "") =>
    h(
      "div",
      "head",
      h("h3", {}, "Outcome"),
      badge(status),
      h("span", "quiet", [name, reason].filter(Boolean).join(" · ")),
    );
  for (const ended of place.querySelectorAll(":scope > :not([aria-busy])")) ended.remove();
  const entry = h("div", { className: "entry", ariaBusy: "true" }, head("running"));
  place.append(entry);
  const outcome = await work.catch((error) => {
    entry.remove();
    throw error;
  });
  entry.ariaBusy = null;
  entry.replaceChildren(head(outcome.status, outcome.reason));
  for (const note of outcome.notes) entry.append(h("p", {}, note));
  for (const [title, text] of outcome.parts) entry.append(title && h("h3", {}, title), code(text));
  for (const src of outcome.images) entry.append(h("img", { src, alt: "An image from the tool" }));
  entry.scrollIntoView({ block: "nearest" });
  return outcome;
}
