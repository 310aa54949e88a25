import { INTENDED_TOOL_FORMS } from "../dom/forms.js";
import { getAttribute, hasAttribute } from "../dom/members.js";

/**
 * What in a page's markup could explain why it has no tools.
 * @param {string[]} apiNames regular expressions to look for in inline scripts
 */
export default function facts(apiNames) {
  /** @param {HTMLFormElement} form */
  function fault(form) {
    const name = getAttribute(form, "toolname");
    if (name === null) return "one has no toolname";
    if (!/^[\w.-]{1,128}$/.test(name)) return `"${name}" is not a valid toolname`;
    return hasAttribute(form, "tooldescription") ? null : `"${name}" has no tooldescription`;
  }

  const forms = /** @type {HTMLFormElement[]} */ ([...document.querySelectorAll(INTENDED_TOOL_FORMS)]);
  const closed = [...document.querySelectorAll("iframe")]
    .filter((frame) => /^https?:/.test(frame.src) && !/(^|;)\s*tools(\s(?!\s*'none')|;|$)/.test(frame.allow))
    .map((frame) => URL.parse(frame.src)?.origin)
    .filter((origin) => origin && origin !== location.origin);
  // A data block may hold an article about WebMCP.
  const code = [...document.scripts].filter((script) => /^$|module|script/i.test(script.type));
  const inline = code.map((script) => script.text).join("\n");
  return {
    secure: isSecureContext,
    brokenForms: forms.map(fault).filter(Boolean),
    closedFrames: [...new Set(closed)],
    apiNames: apiNames.filter((name) => new RegExp(name).test(inline)),
    trialTokens: [...document.querySelectorAll('meta[http-equiv="origin-trial" i]')].map((meta) =>
      meta.getAttribute("content"),
    ),
  };
}
