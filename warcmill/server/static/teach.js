"use strict";

// The archived page can run no script. This one reads its clicks from outside, and takes only numbers and text from it.
const stage = document.getElementById("teach");
const frame = stage.querySelector("iframe");
const HIGHLIGHTS = `
  * { cursor: crosshair !important; }
  [data-warcmill-found] { outline: 2px dashed #14804a !important; outline-offset: 1px; }
  [data-warcmill-picked] { outline: 2px solid #2563db !important; background-color: #2563db22 !important; }
  [data-warcmill-hovered] { outline: 2px solid #e8ac4b !important; }`;
const TYPING_MS = 400;
let typing;
let mode = "values";
let newestPreview = 0;
let earlier = []; // the values that were clicked on other pages

// A page's <img name="querySelectorAll"> would hide its document's own method.
const inPage = (selector) => [...Document.prototype.querySelectorAll.call(frame.contentDocument, selector)];
const closest = (element, selector) => Element.prototype.closest.call(element, selector);
const picks = () => [...document.getElementById(mode).children];
const input = (row, name) => row.querySelector(`[name=${name}]`);

function mark(kind, numbers) {
  const attribute = `data-warcmill-${kind}`;
  const toggle = (element, on) => Element.prototype.toggleAttribute.call(element, attribute, on);
  inPage(`[${attribute}]`).forEach((element) => toggle(element, false));
  const selector = numbers.map((number) => `[data-warcmill="${Number(number)}"]`).join();
  if (selector) inPage(selector).forEach((element) => toggle(element, true));
}

function pointedAt(event) {
  const element = closest(event.target, mode === "links" ? "a[href][data-warcmill]" : "[data-warcmill]:not(html, body)");
  return element && { element, number: Number(Element.prototype.getAttribute.call(element, "data-warcmill")) };
}

function guessedField(element, text) {
  const taken = picks().map((row) => input(row, "field").value);
  if (element.tagName === "IMG") return "image";
  if (text.length < 30 && /\d/.test(text) && /\p{Sc}|\b(CHF|EUR|USD|kr|zł|Kč)/u.test(text)) return "price";
  if (closest(element, "h1, h2, h3, h4")) return "name";
  if (/stock|sold out|availab/i.test(text)) return "availability";
  if (/\b(sku|item no|art(ikel)?\.?-?nr|code)\b/i.test(text)) return "sku";
  return taken.includes("name") ? `field_${taken.length + 1}` : "name";
}

function addRow(element, number, field) {
  const text = String(element.innerText || element.alt || "").replace(/\s+/g, " ").trim().slice(0, 300);
  const row = document.getElementById("pick").content.firstElementChild.cloneNode(true);
  row.dataset.element = number;
  Object.assign(input(row, "field"), { value: field ?? guessedField(element, text), hidden: mode === "links" });
  Object.assign(input(row, "text"), { defaultValue: text, readOnly: mode === "links" });
  return document.getElementById(mode).appendChild(row);
}

function pick(event) {
  event.preventDefault();
  const pointed = pointedAt(event);
  if (!pointed) return;
  input(addRow(pointed.element, pointed.number), "field").select();
  preview();
}

function lesson() {
  if (mode === "links") return { links: picks().map((row) => Number(row.dataset.element)) };
  const values = picks().map((row) => {
    const { value, defaultValue } = input(row, "text");
    // Unless it was edited, the server reads the element's text as the rule will.
    return { field: input(row, "field").value, element: Number(row.dataset.element), text: value === defaultValue ? "" : value };
  });
  return { values, listing: JSON.parse(document.getElementById("listing").value), earlier };
}

// The lesson so far travels in the address, so it outlasts Open, Back and a reload.
function addressOf(url) {
  const { values, listing } = lesson();
  const pages = [...earlier, { url: stage.dataset.url, values }].filter((page) => page.values.length);
  return `/teach?${new URLSearchParams({ url, taught: JSON.stringify({ pages, listing }) })}`;
}

function restore() {
  const { pages = [], listing = null } = JSON.parse(new URLSearchParams(location.search).get("taught") ?? "{}");
  earlier = pages.filter((page) => page.url !== stage.dataset.url);
  document.getElementById("listing").value = String(listing);
  for (const { field, element, text } of pages.find((page) => page.url === stage.dataset.url)?.values ?? []) {
    const [shown] = inPage(`[data-warcmill="${Number(element)}"]`);
    const row = shown && addRow(shown, Number(element), field);
    if (row && text) input(row, "text").value = text;
  }
  if (pages.length) preview();
}

function awaitPreview() {
  clearTimeout(typing);
  document.getElementById("save").disabled = document.getElementById("outcome").hidden = true;
  document.getElementById("learnt").setAttribute("aria-busy", "true");
  return ++newestPreview;
}

async function preview() {
  const number = awaitPreview();
  mark("picked", picks().map((row) => row.dataset.element));
  try {
    const response = await ask(`/teach?${new URLSearchParams({ url: stage.dataset.url, lesson: JSON.stringify(lesson()) })}`);
    const learnt = new DOMParser().parseFromString(await response.text(), "text/html").getElementById("learnt");
    if (!learnt) throw new Error(`The response was HTTP ${response.status}.`);
    if (number !== newestPreview) return;
    document.getElementById("learnt").replaceWith(learnt);
    if (mode === "values") history.replaceState(null, "", addressOf(stage.dataset.url));
    for (const link of learnt.querySelectorAll("[data-open]")) link.href = addressOf(link.dataset.open);
    document.getElementById("save").disabled = !("ready" in learnt.dataset);
    mark("found", learnt.dataset.marked.split(" ").filter(Boolean));
  } catch (error) {
    tell(error.message, false);
  }
}

function savedInWords(result) {
  if (result.rule) return `Saved in ${result.saved}. Run warcmill extract to apply it.`;
  const counts = result.refiltered;
  const stored = counts ? `Known URLs left out: ${counts.excluded}. Let in again: ${counts.readmitted}.` : "Run warcmill db refilter.";
  return `Saved in rules.exclude, for the crawl's next run. ${stored}`;
}

async function save(taught) {
  try {
    tell(savedInWords(await send("POST", "/api/teach", JSON.stringify({ url: stage.dataset.url, ...taught }))), true);
    if (taught.links) document.getElementById("follow-all").hidden = !taught.links.length;
  } catch (error) {
    tell(error.message, false);
  }
}

function switchTo(button) {
  mode = button.dataset.mode;
  for (const each of document.querySelectorAll("[data-mode]")) each.ariaCurrent = each === button ? "true" : null;
  for (const each of document.querySelectorAll("[data-for]")) each.hidden = each.dataset.for !== mode;
  preview();
}

function watchPage() {
  const page = frame.contentDocument;
  if (!page || !inPage("[data-warcmill]").length || "watched" in stage.dataset) return;
  const style = Object.assign(Document.prototype.createElement.call(page, "style"), { textContent: HIGHLIGHTS });
  inPage("head")[0].append(style);
  const listen = (type, handler) => EventTarget.prototype.addEventListener.call(page, type, handler, true);
  listen("click", pick);
  listen("mouseover", (event) => mark("hovered", [pointedAt(event)].filter(Boolean).map((each) => each.number)));
  listen("mouseout", () => mark("hovered", []));
  stage.dataset.watched = "";
  restore();
}

frame.addEventListener("load", watchPage);
watchPage();
stage.addEventListener("input", ({ target }) => {
  if (target.id === "token") return;
  awaitPreview();
  typing = setTimeout(preview, TYPING_MS);
});
document.addEventListener("click", ({ target }) => {
  if (target.dataset.mode) switchTo(target);
  if (target.id === "save") save(lesson());
  if (target.id === "follow-all") save({ links: [] });
  if (target.matches(".pick button")) {
    target.parentElement.remove();
    preview();
  }
});
