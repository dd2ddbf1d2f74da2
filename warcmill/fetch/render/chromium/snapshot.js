// The page as it is shown, shadow trees included, turned into a document that needs no script.

const UNSHOWN = new Set(["script", "style", "noscript", "template"]);

function shownChildren(node) {
  const assigned = node.localName === "slot" ? (node.assignedNodes?.() ?? []) : [];
  return assigned.length ? assigned : (node.shadowRoot ?? node).childNodes;
}

// In document order. `enters` says whether to go on into an element.
function walk(node, enters) {
  for (const child of shownChildren(node)) {
    if (!UNSHOWN.has(child.localName) && enters(child)) walk(child, enters);
  }
}

function copyOfPage() {
  const inert = document.implementation.createHTMLDocument();
  const copy = (node) => {
    const twin = inert.importNode(node, node.localName === "template");
    for (const child of shownChildren(node)) twin.appendChild(copy(child));
    return twin;
  };
  const root = copy(document.documentElement);
  const stale = 'noscript, meta[charset], meta[http-equiv="content-type" i]';
  for (const element of root.querySelectorAll(stale)) element.remove();
  // A script may have changed the address, and with it the meaning of relative links.
  const base = root.querySelector("base[href]") ?? inert.createElement("base");
  base.setAttribute("href", document.baseURI);
  if (!root.contains(base)) root.querySelector("head")?.prepend(base);
  return root;
}

// Links that the copy lacks are added with no text, so that the page's words stay its own.
function serialise(root, ownLinks) {
  const inert = root.ownerDocument;
  const others = inert.createElement("div");
  others.hidden = true;
  others.dataset.warcmill = "links";
  for (const [href, mayFollow] of links) {
    if (ownLinks.has(href)) continue;
    const anchor = others.appendChild(inert.createElement("a"));
    anchor.href = href;
    if (!mayFollow) anchor.rel = "nofollow";
  }
  if (others.firstChild) (root.querySelector("body") ?? root).append(others);
  const html = `<!DOCTYPE html>\n${root.outerHTML}`;
  others.remove();
  return html;
}
