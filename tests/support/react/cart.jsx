import { startTransition, useEffect, useState } from "react";
import { createRoot } from "react-dom/client";

const SEATS = Array.from({ length: 100 }, (_, seat) => seat);

function register(name, execute) {
  const registration = new AbortController();
  document.modelContext.registerTool({ name, description: name, execute }, { signal: registration.signal });
  return () => registration.abort();
}

// The rows take 20 ms together, so React spreads a transition over several tasks.
function Row({ quantity }) {
  const until = performance.now() + 0.2;
  while (performance.now() < until);
  return <li>{quantity}</li>;
}

function Cart() {
  const [quantity, setQuantity] = useState(0);
  useEffect(
    () =>
      register("set_qty", ({ n }) => {
        startTransition(() => setQuantity(n));
        return "set";
      }),
    [],
  );
  useEffect(
    () =>
      register("order", async () => {
        await fetch("/order", { method: "POST", body: new URLSearchParams({ quantity }) });
        return "ordered";
      }),
    [quantity],
  );
  return SEATS.map((seat) => <Row key={seat} quantity={quantity} />);
}

createRoot(document.querySelector("main")).render(<Cart />);
