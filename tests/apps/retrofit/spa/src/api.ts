export const API: string = import.meta.env.VITE_API;

export function authHeaders(): Record<string, string> {
  const token = localStorage.getItem("token");
  return token ? { Authorization: `Bearer ${token}` } : {};
}

export async function request(path: string, body?: object) {
  const response = await fetch(`${API}/api/${path}`, {
    method: body ? "POST" : "GET",
    headers: { ...authHeaders(), "Content-Type": "application/json" },
    body: body && JSON.stringify(body),
  });
  if (!response.ok) throw new Error(`HTTP ${response.status}`);
  return response.json();
}
