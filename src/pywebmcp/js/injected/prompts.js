/**
 * Tells when a call waits for a prompt of the browser itself, which no script or DevTools command can answer.
 *
 * A browser with no window refuses most prompts by itself, at once. So a request counts only when it
 * has had no answer for a moment, and when its permission is still undecided.
 */
import { wrap } from "../dom/hooks.js";
import { matches } from "../dom/members.js";
import * as attribution from "./attribution.js";
import * as observer from "./observer.js";

const TO_ANSWER_BY_ITSELF = 1000;
const { navigator } = globalThis;
const { get } = Reflect;
const query = navigator.permissions?.query.bind(navigator.permissions);

/**
 * Runs `run` in place of a method, for calls only.
 * @param {any} owner
 * @param {string} name
 * @param {(plain: () => any, args: any[], blocked: (what: string) => void, self: any) => unknown} run
 * @param {(self: any) => boolean} [matters] a test that is cheaper than finding the call
 */
function wrapForCalls(owner, name, run, matters) {
  wrap(owner, name, (plain, args, self) => {
    const ids = !matters || matters(self) ? attribution.current().calls.filter(attribution.isActive) : [];
    return ids.length ? run(plain, args, (what) => observer.tell(ids, "prompt", { what }), self) : plain();
  });
}

/** @param {string} name */
const prototypeOf = (name) => get(globalThis, name)?.prototype;

/** @typedef {(args: any[]) => string | false | Promise<string | false>} Shown names the prompt, if one is shown */

/** @param {string} name @param {string} purpose @returns {Shown} */
const permission = (name, purpose) => async () => {
  const status = await query(/** @type {PermissionDescriptor} */ ({ name })).catch(() => null);
  return status?.state === "prompt" && `a prompt for the permission to ${purpose}`;
};

/** @param {Shown} shown @param {any[]} args @param {(what: string) => void} blocked @returns {() => void} hears the answer */
function expectAnswer(shown, args, blocked) {
  let answered = false;
  setTimeout(async () => {
    const what = !answered && (await shown(args));
    if (what && !answered) blocked(what);
  }, TO_ANSWER_BY_ITSELF);
  return () => {
    answered = true;
  };
}

const camera = permission("camera", "use the camera");
const microphone = permission("microphone", "use the microphone");
const notifications = permission("notifications", "show notifications");
const fileChooser = () => "a file chooser";
const deviceChooser = () => "a device chooser";
/** @type {Shown} */
const credential = ([options]) =>
  !["conditional", "silent"].includes(options?.mediation) && "a prompt for a passkey or another credential";

/** Methods that give a promise. @type {[owner: unknown, names: string[], shown: Shown][]} */
const requests = [
  [get(globalThis, "Notification"), ["requestPermission"], notifications],
  [prototypeOf("PushManager"), ["subscribe"], notifications],
  [
    prototypeOf("MediaDevices"),
    ["getUserMedia"],
    async ([wanted]) => (wanted?.video && (await camera([]))) || (wanted?.audio && microphone([])),
  ],
  [prototypeOf("MediaDevices"), ["getDisplayMedia"], () => "a prompt to share the screen"],
  [prototypeOf("Clipboard"), ["read", "readText"], permission("clipboard-read", "read the clipboard")],
  [prototypeOf("Navigator"), ["requestMIDIAccess"], permission("midi", "use MIDI devices")],
  [prototypeOf("Navigator"), ["share"], () => "the share dialog"],
  [prototypeOf("Document"), ["requestStorageAccess"], permission("storage-access", "use cookies in a frame")],
  [get(globalThis, "IdleDetector"), ["requestPermission"], permission("idle-detection", "detect idleness")],
  [globalThis, ["queryLocalFonts"], permission("local-fonts", "use local fonts")],
  [globalThis, ["getScreenDetails"], permission("window-management", "manage windows")],
  [globalThis, ["showOpenFilePicker", "showSaveFilePicker", "showDirectoryPicker"], fileChooser],
  [prototypeOf("FileSystemHandle"), ["requestPermission"], () => "a prompt for the permission to use a file"],
  [prototypeOf("CredentialsContainer"), ["get", "create"], credential],
  [prototypeOf("PaymentRequest"), ["show"], () => "the payment dialog"],
  [prototypeOf("EyeDropper"), ["open"], () => "a colour picker"],
  [prototypeOf("USB"), ["requestDevice"], deviceChooser],
  [prototypeOf("HID"), ["requestDevice"], deviceChooser],
  [prototypeOf("Bluetooth"), ["requestDevice"], deviceChooser],
  [prototypeOf("Serial"), ["requestPort"], deviceChooser],
];
for (const [owner, names, shown] of requests) {
  for (const name of names) {
    wrapForCalls(owner, name, (plain, args, blocked) => {
      const result = plain();
      return result instanceof Promise ? result.finally(expectAnswer(shown, args, blocked)) : result;
    });
  }
}

for (const name of ["getCurrentPosition", "watchPosition"]) {
  wrapForCalls(prototypeOf("Geolocation"), name, (plain, args, blocked) => {
    const [onPosition, onError] = args;
    if (typeof onPosition !== "function") return plain();
    const answered = expectAnswer(permission("geolocation", "use the location"), args, blocked);
    /** @param {Function} [callback] */
    const hear = (callback) => (/** @type {unknown} */ value) => {
      answered();
      return callback?.(value);
    };
    args.splice(0, 2, hear(onPosition), hear(onError));
    return plain();
  });
}

for (const [owner, name] of [
  ["HTMLElement", "click"],
  ["HTMLInputElement", "showPicker"],
]) {
  wrapForCalls(
    prototypeOf(owner),
    name,
    (plain, args, blocked, input) => {
      plain();
      expectAnswer(() => matches(input, ":open") && fileChooser(), args, blocked);
    },
    (element) => element?.type === "file",
  );
}

// The print dialog stops every script of the tab until a person closes it, so a call never opens it.
// A browser with no window has no such dialog.
if (!navigator.userAgent.includes("Headless")) {
  wrapForCalls(globalThis, "print", (_plain, _args, blocked) => void blocked("the print dialog"));
}
