// Applies streamed patches in a browser without Declarative Partial Updates, which reads markers as comments.
for (const patch of document.querySelectorAll("template[for^=webmcp-slot-]")) {
  if (!(patch instanceof HTMLTemplateElement)) continue;
  const comments = document.createTreeWalker(document, NodeFilter.SHOW_COMMENT);
  let start = comments.nextNode();
  while (start && start.nodeValue !== `?start name="${patch.getAttribute("for")}"`)
    start = comments.nextNode();
  if (start instanceof Comment) {
    for (let old = start.nextSibling; old; old = start.nextSibling) {
      old.remove();
      if (old instanceof Comment && old.data === "?end") break;
    }
    start.replaceWith(patch.content);
  }
  patch.remove();
}
document.currentScript?.remove();
