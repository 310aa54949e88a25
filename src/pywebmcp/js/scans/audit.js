import { elements, INTENDED_TOOL_FORMS } from "../dom/forms.js";
import { getAttribute } from "../dom/members.js";

/**
 * What `webmcp check` needs from a document's markup. It gives no field's value.
 * @param {(target: EventTarget) => Record<string, unknown[]>} listenersOf
 */
export default function audit(listenersOf) {
  const NOT_FIELDS = /^(hidden|submit|image|button|reset)$/;

  const forms = [...document.querySelectorAll("form")];
  const meant = new Set(document.querySelectorAll(INTENDED_TOOL_FORMS));

  /** @param {any} control @param {number} index */
  const field = (control, index) => ({
    name: control.name,
    label: control.id ? `#${control.id}` : `field ${index + 1}`,
    type: control.type,
    autocomplete: getAttribute(control, "autocomplete") ?? "",
    required: control.required,
    described: [
      ...["toolparamdescription", "aria-description"].map((name) => getAttribute(control, name)),
      control.closest("fieldset[toolparamdescription]")?.getAttribute("toolparamdescription"),
      ...[...control.labels].map((label) => label.textContent),
    ].some((text) => text?.trim()),
  });

  const SENDS = /^(data-)?((turbo-|up-)?(method|confirm)|remote|(hx|ic)-(post|put|patch|delete|confirm).*)$/;
  const SCRIPTED = /click|^(data-)?(action$|hx-(?!boost)|(bs-)?toggle$)/;
  const CONTROL =
    "[role=button], [rel~=nofollow i], [aria-pressed], .btn, .button, [role=toolbar] *, dialog *";
  const NAVIGATION =
    "nav, [role=navigation], [role=banner], [role=contentinfo], :is(header, footer):not(:is(main, article, section, li) *)";
  const TITLE = "h1, h2, h3, h4, h5, h6, caption, tbody th, [role=heading], [role=rowheader]";

  /** What the markup says that a link is. @param {HTMLAnchorElement | HTMLAreaElement} link */
  function kindOf(link) {
    const names = link.getAttributeNames();
    if (names.some((name) => SENDS.test(name))) return "action";
    if (names.some((name) => SCRIPTED.test(name)) || link.matches(CONTROL)) return "control";
    const words = link.textContent?.trim();
    if (link.querySelector(TITLE) || (words && link.closest(TITLE)?.textContent?.trim() === words))
      return "title";
    if (link.closest("form, td, th, [role=row]")) return "row";
    if (link.closest(NAVIGATION) || link.matches("[rel~=next], [rel~=prev]")) return "navigation";
    return "content";
  }

  const [arrival] = /** @type {PerformanceNavigationTiming[]} */ (performance.getEntriesByType("navigation"));
  const context = document.modelContext;
  return {
    loaded_at: arrival?.loadEventEnd ?? 0,
    events: context instanceof EventTarget ? Object.keys(listenersOf(context)) : [],
    plain_forms: forms.length - meant.size,
    forms: forms
      .filter((form) => meant.has(form))
      .map((form) => ({
        label: getAttribute(form, "id")
          ? `form#${getAttribute(form, "id")}`
          : `form ${forms.indexOf(form) + 1}`,
        name: getAttribute(form, "toolname"),
        description: getAttribute(form, "tooldescription"),
        auto: getAttribute(form, "toolautosubmit") !== null,
        fields: elements(form)
          .filter((/** @type {any} */ each) => !NOT_FIELDS.test(each.type) && !each.readOnly)
          .filter((each) => each.matches(":is(input, select, textarea):enabled"))
          .map(field),
      })),
    links: [...document.links]
      .filter((link) => link.origin === location.origin && !link.matches("[download]"))
      .map((link) => ({
        url: link.href,
        text: [link.textContent, link.title, link.ariaLabel, link.id, link.querySelector("img")?.alt]
          .join(" ")
          .trim()
          .slice(0, 200)
          .toWellFormed(),
        kind: kindOf(link),
      })),
  };
}
