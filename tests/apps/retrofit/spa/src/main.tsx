import { useEffect, useState } from "react";
import { createRoot } from "react-dom/client";
import { request } from "./api";

function Items() {
  const [items, setItems] = useState<{ id: number; title: string }[]>([]);
  const load = () => void request("items").then(setItems);
  useEffect(load, []);
  return (
    <ul>
      {items.map((item) => (
        <li key={item.id}>{item.title}</li>
      ))}
    </ul>
  );
}

function App() {
  const [signedIn, setSignedIn] = useState(localStorage.getItem("token") !== null);

  async function signIn(form: FormData) {
    localStorage.setItem("token", await request("login", Object.fromEntries(form)));
    setSignedIn(true);
  }

  function signOut() {
    localStorage.removeItem("token");
    setSignedIn(false);
  }

  return signedIn ? (
    <main>
      <Items />
      <button type="button" onClick={signOut}>
        Sign out
      </button>
    </main>
  ) : (
    <form action={signIn}>
      <input name="name" aria-label="Name" />
      <input name="password" aria-label="Password" type="password" />
      <button type="submit">Sign in</button>
    </form>
  );
}

createRoot(document.getElementById("root") as Element).render(<App />);
