"use strict";

const REFRESH_MS = 5000;
const OFFLINE = "The server is not responding. Is warcmill serve still running?";
const NO_TOKEN = "The token is missing or wrong. Open the Control link that warcmill serve printed, or paste its token.";
const token = document.getElementById("token");

const ask = (...request) => fetch(...request).catch(() => Promise.reject(new Error(OFFLINE)));

// The server draws everything. This replaces some elements with their newest drawing.
async function redraw(...ids) {
  const response = await ask(location.pathname + location.search);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  for (const id of ids) {
    if (!page.getElementById(id)) throw new Error(`HTTP ${response.status}`);
    document.getElementById(id).replaceWith(page.getElementById(id));
  }
}

async function keepLive() {
  if (!document.hidden) {
    document.getElementById("offline").hidden = await redraw("live").then(() => true, () => false);
  }
  setTimeout(keepLive, REFRESH_MS);
}

// The printed link holds the token in its fragment, which no request carries.
function takeToken() {
  const linked = new URLSearchParams(location.hash.slice(1)).get("token");
  if (linked) {
    sessionStorage.setItem("token", linked);
    history.replaceState(null, "", location.pathname + location.search);
    document.getElementById("outcome").hidden = true;
  }
  token.value = sessionStorage.getItem("token") ?? "";
  showNotes();
}

// A note may name a person, so the page comes without them.
async function showNotes() {
  const cells = [...document.querySelectorAll("[data-note-of]")];
  const notes = cells.length && token.value && (await send("GET", "/api/optouts/notes").catch(() => null));
  if (notes) cells.forEach((cell) => (cell.textContent = notes[cell.dataset.noteOf] ?? ""));
}

function bodyOf(form) {
  const valueOf = (field) =>
    "lines" in field.dataset ? field.value.split("\n").filter((line) => line.trim()) : field.value;
  return JSON.stringify(Object.fromEntries([...form.querySelectorAll("[name]")].map((one) => [one.name, valueOf(one)])));
}

function inWords(result) {
  if ("paused" in result) return result.paused ? "Paused." : "Resumed.";
  if ("seeds" in result) return `Seeds: ${result.seeds}. New: ${result.new_urls}. Kept out by a rule: ${result.excluded}.`;
  if ("added" in result) return `Opted out: ${result.added.join(", ") || "nothing new"}.`;
  return `May be crawled again: ${result.removed.join(", ")}.`;
}

async function send(method, path, body) {
  if (!/^[!-~]+$/.test(token.value.trim())) throw new Error(NO_TOKEN);
  const response = await ask(path, { method, headers: { Authorization: `Bearer ${token.value.trim()}` }, body });
  const result = await response.json().catch(() => ({ message: `The server answered with HTTP ${response.status}.` }));
  if (!response.ok) throw new Error(response.status === 401 ? NO_TOKEN : result.message);
  return result;
}

async function steer(form) {
  const result = await send(...form.dataset.api.split(" "), bodyOf(form));
  form.reset();
  await redraw("activity", "optouts");
  await showNotes();
  tell([inWords(result), ...(result.warnings ?? [])].join(" "), !result.warnings?.length);
}

function tell(text, wentWell) {
  const outcome = Object.assign(document.getElementById("outcome"), { textContent: text, hidden: false });
  outcome.classList.toggle("good", wentWell);
}

document.addEventListener("submit", (event) => {
  if (!event.target.dataset.api) return;
  event.preventDefault();
  steer(event.target).catch((error) => tell(error.message, false));
});
if (token) {
  takeToken();
  addEventListener("hashchange", takeToken);
  token.addEventListener("input", () => sessionStorage.setItem("token", token.value));
  token.addEventListener("change", showNotes);
}
if (document.getElementById("live")) setTimeout(keepLive, REFRESH_MS);
