// What `browser/scripts.py` puts in the scope of a bundle.

/** For `injected`. `first` says that no script of the page has run. */
declare const settings: {
  channel: string;
  first: boolean;
  maxTools: number;
  maxSchema: number;
  maxResult: number;
  secrets: string[];
};
declare const builtIns: object;

/** For `actions`. */
declare const injected: typeof import("./injected/main.js").shared;
