import { createElement as h, useState } from "react";
import { createRoot } from "react-dom/client";

function Booking() {
  const [state, setState] = useState({
    ...{ guest: "", note: "", seats: "1", floor: "1" },
    ...{ days: [], catering: true, layout: "rows", extras: ["phone"] },
  });
  const bind = (name, read, more = { value: state[name] }) => ({
    name,
    onChange: ({ target }) => setState({ ...state, [name]: read(target) }),
    ...more,
  });
  const value = (target) => target.value;
  const chosen = (target) => [...target.selectedOptions].map(value);
  const toggled = (target) =>
    target.checked ? [...state.extras, target.value] : state.extras.filter((each) => each !== target.value);
  const options = (...values) => values.map((each) => h("option", null, each));
  function onSubmit(event) {
    event.preventDefault();
    event.nativeEvent.respondWith(state);
  }
  return h(
    "form",
    { toolname: "book", tooldescription: "Book a room", toolautosubmit: "", onSubmit },
    h("input", bind("guest", value)),
    h("textarea", bind("note", value)),
    h("input", { type: "number", ...bind("seats", value) }),
    h("select", bind("floor", value), ...options("1", "2")),
    h("select", { multiple: true, ...bind("days", chosen) }, ...options("mon", "tue", "wed")),
    h(
      "input",
      bind("catering", (target) => target.checked, { type: "checkbox", checked: state.catering }),
    ),
    ...["rows", "circle"].map((each) =>
      h("input", bind("layout", value, { type: "radio", value: each, checked: state.layout === each })),
    ),
    ...["screen", "board", "phone"].map((each) =>
      h(
        "input",
        bind("extras", toggled, { type: "checkbox", value: each, checked: state.extras.includes(each) }),
      ),
    ),
  );
}

createRoot(document.querySelector("main")).render(h(Booking));
