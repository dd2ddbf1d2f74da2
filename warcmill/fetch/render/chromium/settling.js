// Whether the page is still at work. A timer counts only if the last event led to it, since carousels never rest.

const LONGEST_TIMER = 3000;
const TIMERS_IN_A_ROW = 3;

let hasChanged = false;
let timers = new Set();
let timerDepth = 0;
new MutationObserver(() => (hasChanged = true)).observe(document, { childList: true, subtree: true });

const { setTimeout: startTimer, clearTimeout: stopTimer } = window;
window.setTimeout = (work, delay, ...rest) => {
  if (typeof work !== "function") return startTimer(work, delay);
  const depth = timerDepth + 1;
  const id = startTimer(() => {
    timerDepth = timers.delete(id) ? depth : Infinity;
    try {
      work.apply(window, rest);
    } finally {
      timerDepth = 0;
    }
  }, delay);
  if (depth <= TIMERS_IN_A_ROW && !(delay > LONGEST_TIMER)) timers.add(id);
  return id;
};
window.clearTimeout = (id) => (timers.delete(id), stopTimer(id));

function isQuiet() {
  const wasQuiet = !hasChanged && !timers.size && document.readyState !== "loading";
  hasChanged = false;
  return wasQuiet;
}
