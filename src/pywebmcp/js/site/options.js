// What the app has passed to `configure`.

/** @type {import("./tools.js").Options} */
export const options = {};

/** The app's own headers. A callback that fails has no token to give, so nobody is signed in. */
export async function appHeaders() {
  try {
    const given = (await options.headers?.()) ?? {};
    const pairs = given instanceof Headers ? [...given] : Object.entries(given);
    return Object.fromEntries(new Headers(/** @type {any} */ (pairs.filter(([, value]) => value != null))));
  } catch (error) {
    console.warn("configure({ headers })", error);
    return {};
  }
}

/** An API that takes tokens seldom allows cookies from another origin, and asking for them would fail. */
export const credentials = () => options.credentials ?? (options.headers ? "same-origin" : "include");
