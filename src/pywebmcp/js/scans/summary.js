/** What a page shows, in short: its JSON-LD, the start of its main text, and signs of a sign-in. */
export default function summary() {
  const MAX_TEXT = 2000;
  const MAX_BLOCKS = 20;
  /** @param {string} selector */
  const all = (selector) => /** @type {HTMLElement[]} */ ([...document.querySelectorAll(selector)]);
  /** @param {string} selector */
  const shown = (selector) => all(selector).filter((element) => element.checkVisibility());

  const main = shown("main, [role=main]")[0] ?? document.body;
  // Success and error messages often sit outside the main landmark.
  const messages = shown("[role=alert], [role=status], dialog[open]").filter((each) => !main?.contains(each));
  const text = [...messages, main]
    .map((element) => element?.innerText ?? "")
    .join("\n")
    .slice(0, 10 * MAX_TEXT)
    .replace(/[ \t]*\n\s*/g, "\n")
    .trim();
  const [entry] = /** @type {PerformanceNavigationTiming[]} */ (performance.getEntriesByType("navigation"));
  return {
    url: location.href,
    linkedData: all('script[type="application/ld+json"]')
      .slice(0, MAX_BLOCKS)
      .map((each) => each.textContent),
    text: text.length > MAX_TEXT ? `${text.slice(0, MAX_TEXT).toWellFormed()}…` : text,
    headings: [document.title, shown("h1")[0]?.innerText].join("\n").slice(0, MAX_TEXT),
    asksPassword: shown("input[type=password]:not([autocomplete=new-password])").length === 1,
    status: entry?.responseStatus || null,
  };
}
