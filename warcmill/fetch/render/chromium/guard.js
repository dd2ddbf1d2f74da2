// Runs before the page's scripts: keeps the page where it is, notes where it wanted to go, and submits no form.

const MAX_LINKS = 20000;
const links = new Map(); // from each address that the page has offered, to whether it may be followed

function noteLink(href, mayFollow = true) {
  const url = URL.parse(String(href), document.baseURI);
  if (!url || !/^https?:$/.test(url.protocol) || links.size >= MAX_LINKS) return;
  url.hash = "";
  links.set(url.href, mayFollow || links.get(url.href) || false);
}

// The form's own handlers must not run either, since they would send it by script.
addEventListener("submit", (event) => (event.preventDefault(), event.stopImmediatePropagation()), true);
HTMLFormElement.prototype.submit = HTMLFormElement.prototype.requestSubmit = () => {};

window.open = (href) => (href && noteLink(href), null);

let home = null; // set once the page has loaded, before which a router may settle where it likes
let wantedToLeave = false;

// Which page of an application this is. Its query may change as a list grows.
function placeOf(href) {
  const { pathname, hash } = new URL(href);
  return pathname + (/^#[/!]./.test(hash) ? hash.split("?")[0] : "");
}

navigation.addEventListener("navigate", (event) => {
  const { url, sameDocument } = event.destination;
  const leaves = !sameDocument || (home !== null && placeOf(url) !== home);
  if (leaves || event.navigationType === "push") noteLink(url);
  if (leaves) event.preventDefault();
  // An endless list that keeps its page number in the path replaces the address, and stays.
  wantedToLeave ||= leaves && !(sameDocument && event.navigationType === "replace");
});

const { attachShadow } = Element.prototype;
Element.prototype.attachShadow = function (options) {
  return attachShadow.call(this, { ...options, mode: "open" });
};
