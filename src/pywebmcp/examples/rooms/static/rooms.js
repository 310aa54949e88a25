/** @typedef {{name: string, seats: number, floor: number}} Room */

const form = /** @type {HTMLFormElement} */ (document.getElementById("search"));
const field = /** @type {HTMLInputElement} */ (document.getElementById("capacity"));
const status = /** @type {HTMLElement} */ (document.getElementById("status"));
const list = /** @type {HTMLElement} */ (document.getElementById("rooms"));

/** @param {Room} room */
function card(room) {
  const name = Object.assign(document.createElement("h2"), { lang: "ko", textContent: room.name });
  const item = document.createElement("li");
  item.append(name, `Seats ${room.seats} · Floor ${room.floor}`);
  return item;
}

/**
 * The button and the tool share this, so the person sees whatever their agent finds.
 * @param {number} capacity
 * @param {AbortSignal} [signal]
 * @returns {Promise<{rooms: Room[]}>}
 */
async function searchRooms(capacity, signal) {
  field.value = String(capacity);
  try {
    const response = await fetch(`/api/rooms?${new URLSearchParams({ capacity: String(capacity) })}`, { signal });
    const body = await response.json();
    if (!response.ok) throw new Error(body.error);
    const count = body.rooms.length;
    status.textContent = `${count || "No"} ${count === 1 ? "room" : "rooms"} for ${capacity} or more`;
    list.replaceChildren(...body.rooms.map(card));
    return body;
  } catch (error) {
    status.textContent = /** @type {Error} */ (error).message;
    list.replaceChildren();
    throw error;
  }
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  searchRooms(field.valueAsNumber).catch(console.error);
});

// Without WebMCP there is no modelContext, and the page is an ordinary one.
Reflect.get(document, "modelContext")?.registerTool({
  name: "search_rooms",
  description: "Find the meeting rooms that seat at least this many people. Books nothing.",
  inputSchema: {
    type: "object",
    properties: { capacity: { type: "integer", minimum: 1, description: "How many people will attend" } },
    required: ["capacity"],
  },
  annotations: { readOnlyHint: true },
  /** @type {(input: {capacity: number}, options?: {signal?: AbortSignal}) => Promise<unknown>} */
  execute: ({ capacity }, options) => searchRooms(capacity, options?.signal),
});
