/** How often a key or a pointer was pressed in this document. A script's own events do not count. */
export default function touches() {
  const counts = performance.eventCounts;
  return (counts.get("keydown") ?? 0) + (counts.get("pointerdown") ?? 0);
}
