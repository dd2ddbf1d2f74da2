// Fires clicks and scrolls, breadth first, and keeps the fullest state of the page.

const PROMISING = /more|next|load|older|show|expand|mehr|weiter|plus|suivant|más|altri/i;
const SCROLL = "scroll";

const untried = [SCROLL];
const fruitful = []; // those that brought something when they were last fired
const lengthening = new Set(); // those that have ever made the page longer
const known = new Set(untried);
const clicked = new WeakSet();
let turns = 0;
let last = null;

function takeFirst(queue, fits) {
  const index = queue.findIndex(fits);
  return index < 0 ? null : queue.splice(index, 1)[0];
}

// Early on, a list that grows is followed at once, before some other click resets it. Later, what is fruitful takes
// turns with what is untried, so that neither an endless list nor a large menu starves the other.
function fire(isEarly) {
  const present = Map.groupBy(controls(), nameOf);
  const fresh = [...present.keys()].filter((name) => !known.has(name));
  for (const name of fresh) known.add(name);
  const isPromising = (name) => PROMISING.test(name.slice(name.indexOf("|")));
  untried.push(...fresh.filter(isPromising), ...fresh.filter((name) => !isPromising(name)));
  const isThere = (name) => name === SCROLL || present.has(name);
  const [first, second] = turns++ % 2 ? [fruitful, untried] : [untried, fruitful];
  const name =
    takeFirst(fruitful, (name) => isEarly && lengthening.has(name) && isThere(name)) ??
    takeFirst(first, isThere) ??
    takeFirst(second, isThere);
  if (name === null) return false;
  const unclicked = present.get(name)?.filter((one) => !clicked.has(one)) ?? [];
  last = { name, hasTwins: unclicked.length > 1 };
  timers = new Set();
  wantedToLeave = false;
  if (name === SCROLL) return scroll(), true;
  const control = unclicked[0] ?? present.get(name).at(-1);
  clicked.add(control);
  control.dispatchEvent(new MouseEvent("click", { bubbles: true, cancelable: true, composed: true }));
  return true;
}

function tryAgain(name) {
  if (!untried.includes(name) && !fruitful.includes(name)) untried.push(name);
}

function read() {
  const texts = new Set();
  const ownLinks = new Set();
  walk(document, (node) => {
    if (node.nodeType === Node.TEXT_NODE && node.data.trim()) {
      if (!node.parentElement?.closest("button, [role=button]")) texts.add(node.data.trim());
    } else if (node.matches?.("a[href], area[href]")) {
      noteLink(node.getAttribute("href"), !/\bnofollow\b/i.test(node.getAttribute("rel")));
      ownLinks.add(URL.parse(node.getAttribute("href"), document.baseURI)?.href.split("#")[0]);
    }
    return true;
  });
  return { texts, ownLinks };
}

// A longer list is a better state of the page. Another tab, currency or page of results is only a different one.
// The control itself may go, and a count such as "20 of 21" may change.
function hasGrown(before, now) {
  const lost = [...before.texts.difference(now.texts)].filter((text) => !last?.name.endsWith(text)).length;
  const hasMoreLinks = now.ownLinks.size > before.ownLinks.size && now.ownLinks.isSupersetOf(before.ownLinks);
  return now.texts.difference(before.texts).size > (hasMoreLinks ? lost : 2 * lost);
}

let best = null; // the copy that is kept, with its texts and its links
let previous = null;
let linksSent = 0;

// Returns the page if there is news of it, and whether it now shows another page of its application.
function look(maxLength) {
  home ??= placeOf(location.href);
  const now = read();
  previous ??= now;
  const hasLeft = wantedToLeave && now.texts.symmetricDifference(previous.texts).size > 0;
  const isLonger = !hasLeft && hasGrown(previous, now);
  const isBetter = !best || (!hasLeft && hasGrown(best, now));
  const hasNewLinks = links.size > linksSent;
  [previous, linksSent] = [now, links.size];
  if (isBetter) best = { root: copyOfPage(), ...now };
  if (last && isLonger) lengthening.add(last.name);
  if (last && (isLonger || (hasNewLinks && (last.hasTwins || !wantedToLeave)))) fruitful.push(last.name);
  if (isBetter) tryAgain(SCROLL);
  [last, wantedToLeave] = [null, false];
  return [isBetter || hasNewLinks ? serialise(best.root, best.ownLinks).slice(0, maxLength + 1) : null, hasLeft];
}

// The address has stayed, and a router that hears this shows what belongs to it. Its lists will be short again.
function comeBack() {
  timers = new Set();
  dispatchEvent(new PopStateEvent("popstate", { state: history.state }));
  if (untried.some((name) => name !== SCROLL)) lengthening.forEach(tryAgain);
}

Object.defineProperty(window, "__warcmill", { value: Object.freeze({ isQuiet, fire, look, comeBack }) });
