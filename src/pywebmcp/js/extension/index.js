/** What checks, approves and carries a call in an exported extension, where no bridge does. */
import { approve } from "./approver.js";
import { check } from "./check-input.js";
import { helperTabs } from "./helper-tab.js";

/** @param {string} channel @returns {import("../adapter/plan").Guards} */
export default (channel) => ({ approve, check, tabs: helperTabs(channel) });
