// A form from a JSON Schema. It only gathers values: the bridge judges them.
// Whatever a control could not hold exactly is edited as JSON.
import { button, h } from "./dom.js";
import { isNumber, isObject, parse } from "./exact.js";

/** @typedef {Inspector.Loose} Loose */
/** @typedef {Inspector.Field} Field */
/** @typedef {{name: string, required: boolean, secret: boolean, depth: number, omitted?: boolean}} Place */

const MAX_DEPTH = 8;
const MAX_FIELDS = 1000;
const MAX_ROWS = 8;
const EXAMPLES = new Map([
  ["date", "YYYY-MM-DD"],
  ["date-time", "YYYY-MM-DDThh:mm:ssZ"],
]);
const RULES = {
  minimum: "≥",
  exclusiveMinimum: ">",
  maximum: "≤",
  exclusiveMaximum: "<",
  pattern: "matches",
};
/** In a draft, `{[UNFINISHED]: text}` stands for a field whose text is no value yet. */
const UNFINISHED = "\0unfinished";
const EMPTY = ['""', "[]", "{}"];
let ids = 0;

export class FieldError extends Error {
  /** @param {HTMLElement} node @param {string} message */
  constructor(node, message) {
    super(message);
    this.node = node;
  }

  /** Puts the message under its field, until that field changes. */
  show() {
    const { node } = this;
    const message = h("p", { className: "problem", role: "alert" }, this.message);
    if (node.nextElementSibling?.matches(".problem")) node.nextElementSibling.remove();
    node.after(message);
    node.ariaInvalid = "true";
    function clear() {
      message.remove();
      node.ariaInvalid = null;
    }
    node.addEventListener("input", clear, { once: true });
    node.focus();
    message.scrollIntoView({ block: "center" });
  }
}

/** @param {Loose} value */
const shown = (value) => (typeof value === "string" && value ? value : JSON.stringify(value));

/** Given `values`, a required field that they leave out stays out while it is empty.
 * @param {Loose} root @param {string[]} secrets the names of password fields @param {unknown} values @returns {Field} */
export function formFor(root, secrets, values) {
  let room = MAX_FIELDS;

  /** Follows a local `$ref`, and sees through "this or null". @param {Loose} schema @returns {Loose} */
  function resolve(schema, hops = 0) {
    if (!isObject(schema) || hops > MAX_DEPTH) return {};
    const { $ref, anyOf, oneOf, allOf, ...rest } = schema;
    if (typeof $ref === "string" && $ref.startsWith("#")) {
      const steps = $ref.split("/").slice(1);
      const target = steps.reduce((at, step) => at?.[step.replaceAll("~1", "/").replaceAll("~0", "~")], root);
      return { ...resolve(target, hops + 1), ...rest };
    }
    const ways = [anyOf ?? oneOf ?? allOf ?? []].flat().filter((way) => isObject(way) && way.type !== "null");
    if (ways.length && ways.every((way) => "const" in way))
      return { enum: ways.map((way) => way.const), ...rest, titled: ways };
    if (ways.length === 1) return { ...resolve(ways[0], hops + 1), ...rest };
    const types = [rest.type ?? (rest.properties ? "object" : [])].flat().filter((type) => type !== "null");
    return {
      ...rest,
      ...("const" in rest && { enum: [rest.const] }),
      type: types.length === 1 ? types[0] : "",
    };
  }

  /** @param {Loose} schema @param {Loose} value @param {Place} place @returns {Field} */
  function control(schema, value, place) {
    const unfinished = value?.[UNFINISHED];
    if (unfinished) return json(value, place, ["number", "integer"].includes(schema.type));
    if (unfinished === "") return control(schema, undefined, place);
    const empty = value === undefined;
    if (place.depth > MAX_DEPTH || room-- <= 0) return json(value, place);
    if (Array.isArray(schema.enum) || schema.type === "boolean") return choice(schema, value);
    if (schema.type === "string" && (empty || (typeof value === "string" && !value.includes("\r"))))
      return text(schema, value, place);
    if (["number", "integer"].includes(schema.type) && (empty || isNumber(value)))
      return json(value, place, true);
    if (schema.type === "array" && !schema.prefixItems && (empty || Array.isArray(value)))
      return list(schema, value, place);
    if (schema.type === "object" && isObject(schema.properties) && (empty || isObject(value)))
      return place.required ? record(schema, value, place) : optional(schema, value, place);
    return json(value, place);
  }

  /** @param {Loose} schema @param {Loose} value @param {Place} place @returns {Field} */
  function record(schema, value, place) {
    const given = new Map(Object.entries(value ?? {}));
    const known = new Map(Object.entries(schema.properties ?? {}));
    const fields = [...new Set([...known.keys(), ...given.keys()])].map((name) => {
      const part = resolve(known.get(name));
      const required = Array.isArray(schema.required) && schema.required.includes(name);
      const secret = secrets.includes(name);
      const omitted = !given.has(name) && (value !== undefined || place.omitted);
      const field = control(part, given.get(name), {
        name,
        required,
        secret,
        omitted,
        depth: place.depth + 1,
      });
      /** @param {boolean} [draft] */
      function read(draft) {
        const now = field.read(draft);
        return omitted && required && EMPTY.includes(JSON.stringify(now)) ? undefined : now;
      }
      return { name, read, node: labelled(name, part, required, field) };
    });
    return {
      group: true,
      node: h("div", "fields", ...fields.map((field) => field.node)),
      read: (draft) => Object.fromEntries(fields.map(({ name, read }) => [name, read(draft)])),
    };
  }

  /** Built when asked for, which also ends a schema that contains itself.
   * @param {Loose} schema @param {Loose} value @param {Place} place @returns {Field} */
  function optional(schema, value, place) {
    let inner = value && record(schema, value, place);
    const box = h("input", { type: "checkbox", checked: !!inner, ariaLabel: `Send ${place.name}` });
    const node = h("div", "fields", h("label", "check", box, "Send"), inner?.node);
    box.onchange = () => {
      inner ??= record(schema, value, place);
      if (box.checked) node.append(inner.node);
      else inner.node.remove();
    };
    return { group: true, node, read: (draft) => (box.checked ? inner?.read(draft) : undefined) };
  }

  /** @param {Loose} schema @param {unknown[] | undefined} values @param {Place} place @returns {Field} */
  function list(schema, values, place) {
    /** @type {Set<Field>} */
    const items = new Set();
    /** @param {unknown} [value] */
    function append(value) {
      const item = control(resolve(schema.items), value, {
        ...place,
        required: true,
        omitted: false,
        depth: place.depth + 1,
      });
      item.node.ariaLabel = `${place.name} item`;
      const remove = button("Remove", () => {
        items.delete(item);
        row.remove();
        add.focus();
      });
      const row = h("div", "item", item.node, remove);
      items.add(item);
      add.before(row);
      return row;
    }
    const add = button("Add item", () => {
      room = MAX_FIELDS;
      /** @type {HTMLElement | null} */ (append().querySelector("input, select, textarea, button"))?.focus();
    });
    add.className = "repeats";
    add.ariaLabel = `Add item to ${place.name}`;
    const node = h("div", "fields", add);
    for (const value of values ?? []) append(value);
    /** @param {boolean} [draft] */
    function read(draft) {
      const all = [...items].map((item) => {
        const value = item.read(draft);
        if (value !== undefined) return value;
        if (draft) return { [UNFINISHED]: "" };
        throw new FieldError(item.node, `This item of ${place.name} is empty. Fill it in or remove it.`);
      });
      return all.length || place.required || values?.length === 0 ? all : undefined;
    }
    return { group: true, node, read };
  }

  const top = { ...resolve(root) };
  if (!isObject(top.properties)) top.properties = {};
  const form = record(top, values, { name: "", required: true, secret: false, depth: 0 });
  if (!form.node.children.length) form.node.append(h("p", "quiet", "The schema names no fields."));
  return form;
}

/** @param {Loose} schema @param {unknown} value @returns {Field} */
function choice(schema, value) {
  /** @type {unknown[]} */
  const values = Array.isArray(schema.enum) ? [...schema.enum] : [true, false];
  let at = values.findIndex((each) => JSON.stringify(each) === JSON.stringify(value));
  if (at < 0 && value !== undefined) at = values.push(value) - 1;
  const titles = new Map(schema.titled?.map?.((/** @type {Loose} */ way) => [way?.const, way?.title]));
  const mixed = values.some((each) => typeof each !== "string");
  const node = h("select", {}, h("option", {}, "(not sent)"));
  for (const each of values) {
    const [label, title] = [mixed ? JSON.stringify(each) : shown(each), titles.get(each)];
    node.append(h("option", {}, title && title !== each ? `${shown(title)} (${label})` : label));
  }
  node.selectedIndex = at + 1;
  return { node, read: () => values[node.selectedIndex - 1] };
}

/** @param {Loose} schema @param {string | undefined} value @param {Place} place @returns {Field} */
function text(schema, value, { required, secret }) {
  // An `<input>` would join pasted lines.
  const node =
    secret && !value?.includes("\n")
      ? h("input", { type: "password", autocomplete: "off" })
      : h("textarea", "line");
  Object.assign(node, {
    value: value ?? "",
    placeholder: EXAMPLES.get(schema.format) ?? "",
    spellcheck: false,
  });
  const fit = () => node.setAttribute("rows", `${Math.min(node.value.split("\n").length, MAX_ROWS)}`);
  node.oninput = fit;
  fit();
  return { node, read: () => node.value || (required || value === "" ? "" : undefined) };
}

/** @param {Loose} value @param {Place} place @returns {Field} */
function json(value, { name }, number = false) {
  const node = number
    ? h("input", { autocomplete: "off" })
    : h("textarea", { rows: 2, placeholder: "JSON", spellcheck: false });
  node.value = value?.[UNFINISHED] ?? JSON.stringify(value) ?? "";
  /** @param {boolean} [draft] */
  function read(draft) {
    try {
      return node.value.trim() ? parse(node.value) : undefined;
    } catch {
      if (draft) return { [UNFINISHED]: node.value };
      const wanted = number ? "a number. Write it like 4 or 0.5" : "JSON. Put text in double quotes";
      throw new FieldError(node, `${name} is not ${wanted}.`);
    }
  }
  return { node, read };
}

/** @param {string} name @param {Loose} schema @param {boolean} required @param {Field} field */
function labelled(name, schema, required, { node, group }) {
  const rules = Object.entries({ ...RULES, default: "default" }).flatMap(([key, sign]) =>
    (schema[key] ?? null) === null ? [] : [`${sign} ${shown(schema[key])}`],
  );
  const kind = [typeof schema.type === "string" && schema.type, ...rules].filter(Boolean).join(" · ");
  node.id = `field-${++ids}`;
  const title = group ? h("b", {}, name) : h("label", { htmlFor: node.id }, name);
  const head = h(
    "div",
    "head",
    title,
    required && h("span", "required", "required"),
    h("span", "quiet", kind),
  );
  const help = typeof schema.description === "string" && h("p", "quiet", schema.description);
  if (help) node.ariaDescription = schema.description;
  if (group) return h("fieldset", { className: "field group", ariaLabel: name }, head, help, node);
  node.ariaRequired = `${required}`;
  return h("div", "field", head, node, help);
}
