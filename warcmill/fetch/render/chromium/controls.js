// What can be clicked and scrolled.

const LARGEST_CONTROL = 30; // elements; a larger one listens on behalf of what is inside it
const CONTROLS = 'button, [role=button], [role=tab], [role=link], [role=menuitem], [href^="#/"], [href^="#!"]';

const listeners = { click: new WeakSet(), scroll: new WeakSet() };
const { addEventListener: listen } = EventTarget.prototype;
EventTarget.prototype.addEventListener = function (type, ...rest) {
  if ((type === "click" || type === "scroll") && this instanceof Element) listeners[type].add(this);
  return listen.call(this ?? window, type, ...rest);
};

function isPlainLink(element) {
  return element.localName === "a" && !/^\s*(#|javascript:|$)/i.test(element.getAttribute("href") ?? "");
}

function isControl(element) {
  const reacts = element.onclick || listeners.click.has(element) || element.matches(CONTROLS);
  const isDummyLink = element.localName === "a" && /^\s*(#?$|javascript:)/i.test(element.getAttribute("href") ?? "-");
  return (reacts || isDummyLink) && !element.disabled && !element.matches("html, body, input, select, textarea, label");
}

function controls() {
  const found = [];
  walk(document, (node) => {
    if (!(node instanceof Element) || node.localName === "form" || node.form || isPlainLink(node)) return false;
    if (isControl(node) && node.getElementsByTagName("*").length <= LARGEST_CONTROL) found.push(node);
    return true;
  });
  return found;
}

// Elements come and go as the page is drawn again, so an event is known by how its control looks.
function nameOf(control) {
  const label = `${control.getAttribute("aria-label") ?? ""} ${control.textContent}`.replace(/\s+/g, " ");
  return `${control.localName} ${control.id} ${control.getAttribute("href") ?? ""}|${label.trim().slice(0, 80)}`;
}

function scroll() {
  walk(document, (node) => {
    const isScroller = node.scrollHeight > node.clientHeight && /auto|scroll/.test(getComputedStyle(node).overflowY);
    if (isScroller || listeners.scroll.has(node)) {
      node.scrollTop = node.scrollHeight;
      node.dispatchEvent(new Event("scroll"));
    }
    return true;
  });
  // By way of the top, so that a sentinel which never left the view comes into it anew.
  scrollTo({ top: 0, behavior: "instant" });
  timers.add("scroll");
  const own = timers;
  startTimer(() => {
    scrollTo({ top: document.documentElement.scrollHeight, behavior: "instant" });
    document.dispatchEvent(new Event("scroll", { bubbles: true }));
    startTimer(() => own.delete("scroll"), 50);
  }, 50);
}
