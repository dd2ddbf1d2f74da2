"use strict";

const REFRESH_MS = 5000;

// The server draws everything. This replaces one element with its newest drawing.
async function redraw(id) {
  const response = await fetch(location.pathname + location.search);
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html").getElementById(id);
  if (!fresh) throw new Error(`HTTP ${response.status}`);
  document.getElementById(id).replaceWith(fresh);
}

async function keepLive() {
  if (!document.hidden) {
    document.getElementById("offline").hidden = await redraw("live").then(() => true, () => false);
  }
  setTimeout(keepLive, REFRESH_MS);
}

// The printed link holds the token in its fragment, which no request carries.
function rememberToken(field) {
  const linked = new URLSearchParams(location.hash.slice(1)).get("token");
  if (linked) {
    sessionStorage.setItem("token", linked);
    history.replaceState(null, "", location.pathname);
  }
  field.value = sessionStorage.getItem("token") ?? "";
  field.addEventListener("input", () => sessionStorage.setItem("token", field.value));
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
  const headers = { Authorization: `Bearer ${document.getElementById("token").value.trim()}` };
  const response = await fetch(path, { method, headers, body });
  const result = await response.json();
  if (!response.ok) throw new Error(result.message);
  return result;
}

async function steer(form) {
  const result = await send(...form.dataset.api.split(" "), bodyOf(form));
  await redraw("steered");
  return inWords(result);
}

function tell(text, wentWell) {
  const outcome = Object.assign(document.getElementById("outcome"), { textContent: text, hidden: false });
  outcome.classList.toggle("good", wentWell);
}

document.addEventListener("submit", (event) => {
  if (!event.target.dataset.api) return;
  event.preventDefault();
  steer(event.target).then((words) => tell(words, true), (error) => tell(error.message, false));
});
if (document.getElementById("token")) rememberToken(document.getElementById("token"));
if (document.getElementById("live")) setTimeout(keepLive, REFRESH_MS);
