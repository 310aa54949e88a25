import { useActionState } from "react";
import { createRoot } from "react-dom/client";

async function save(_previous, fields) {
  try {
    const response = await fetch("/notes", {
      method: "POST",
      headers: { Accept: "application/json" },
      body: new URLSearchParams(fields),
    });
    const { error } = await response.json().catch(() => ({}));
    if (error) return { error };
    return { message: response.ok ? "Note saved." : "Something went wrong." };
  } catch {
    return { message: "You seem to be offline." };
  }
}

function NewNote() {
  const [{ error, message }, action, pending] = useActionState(save, {});
  return (
    <form action={action} toolname="add_note" tooldescription="Add a note." toolautosubmit="">
      <label>
        Title <input name="title" aria-invalid={Boolean(error)} />
      </label>
      {error && <p role="alert">{error}</p>}
      <button type="submit" disabled={pending}>
        Save
      </button>
      <p>{message}</p>
    </form>
  );
}

createRoot(document.querySelector("main")).render(<NewNote />);
