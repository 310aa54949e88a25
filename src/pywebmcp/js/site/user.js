// The user whom this page is for. The server refuses the page's calls while another is signed in.

export const USER = "webmcp-user";

/** The server's name for that user. It is empty for nobody. */
export let user = "";
/** Who was signed in when the list was last read. @type {string | undefined} */
export let listedFor;

/**
 * @param {string} now Who is signed in.
 * @param {boolean} changedHere Whether a change of user would be this page's own work.
 * @param {boolean} newToken Whether this page has changed its token, which leaves no doubt of that.
 */
export function noteUser(now, changedHere, newToken) {
  if (now === listedFor) return;
  const key = `${USER}-1`;
  try {
    // If another tab knew of the change first, it was made there.
    changedHere &&= localStorage[key] !== now;
    localStorage[key] = now;
    if (listedFor === undefined) {
      // Back can take the page from the HTTP cache, as it was made for an earlier user.
      const [load] = /** @type {PerformanceNavigationTiming[]} */ (
        performance.getEntriesByType("navigation")
      );
      if (load.type === "back_forward" && !load.transferSize) user = sessionStorage[key + load.name];
      else sessionStorage[key + load.name] = now;
    }
  } catch {
    // Storage is blocked.
  }
  if ((changedHere || newToken) && listedFor !== undefined) user = now;
  user ||= now;
  listedFor = now;
  dispatchEvent(new Event("webmcp:user"));
}
