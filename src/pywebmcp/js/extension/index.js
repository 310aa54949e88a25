/** What checks and approves a call in an exported extension, where no bridge does. */
import { approve } from "./approver.js";
import { check } from "./check-input.js";

export default { approve, check };
