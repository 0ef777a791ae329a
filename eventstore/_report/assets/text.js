// Text and elements. Nothing here parses HTML, so stored text can only ever be text.

const byId = (id) => document.getElementById(id);
const number = (n) => n.toLocaleString("en-US");
const plural = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
const clamp = (n, low, high) => Math.max(low, Math.min(high, n));
const byName = new Intl.Collator("en", { numeric: true }).compare;

function duration(seconds) {
  if (seconds < 1) return `${Math.round(1000 * seconds)} ms`;
  if (seconds < 120) return `${seconds.toFixed(1)} s`;
  return seconds < 7200 ? `${Math.round(seconds / 60)} min` : `${Math.round(seconds / 3600)} h`;
}

// What would be invisible, or would reorder its neighbours. Under /u only lone surrogates match.
const UNPRINTABLE =
  /([\0-\x08\x0b-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2066-\u2069\ufeff\ud800-\udfff])/gu;
const escapeOf = (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
const printable = (text) => text.replace(UNPRINTABLE, escapeOf);

/** Keeps both ends, since names often differ only in their last characters. */
function shorten(text, length) {
  const characters = [...printable(text)];
  const excess = characters.length - length;
  if (excess > 0) characters.splice(length >> 1, excess + 1, "…");
  return characters.join("");
}

/** Replace an element's children. Lists are flattened, and null and false are left out. */
function fill(parent, ...children) {
  parent.replaceChildren();
  for (const child of children.flat(Infinity)) {
    if (child instanceof Node) parent.append(child);
    else if (typeof child === "string") {
      child.split(UNPRINTABLE).forEach((piece, index) => {
        if (piece) parent.append(index % 2 ? el("span.escape", escapeOf(piece)) : piece);
      });
    }
  }
  return parent;
}

/** el("p.note.quiet", ...children) */
function el(description, ...children) {
  const [tag, ...classes] = description.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  return fill(element, children);
}

function button(description, label, onclick) {
  return Object.assign(el(description, label), { onclick });
}

function link(description, href, ...children) {
  return Object.assign(el(description, children), { href });
}

function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

/** A number, true, false or null, as it was written. */
class Literal {
  constructor(text) {
    this.text = text;
  }
}

/** JSON.parse, except that numbers keep their digits, and objects, as Maps, their keys' order. */
function parseExactly(text) {
  const literal = /[^,\]}]+/y;
  let at = 0;

  function string() {
    const start = at++;
    while (at < text.length && text[at] !== '"') at += text[at] === "\\" ? 2 : 1;
    return JSON.parse(text.slice(start, ++at));
  }

  function members(closing, member) {
    const found = [];
    for (at++; at < text.length && text[at] !== closing; found.push(member())) {
      if (found.length) at++;
    }
    at++;
    return found;
  }

  function pair() {
    const key = string();
    at++;
    return [key, value()];
  }

  function value() {
    if (text[at] === '"') return string();
    if (text[at] === "[") return members("]", value);
    if (text[at] === "{") return new Map(members("}", pair));
    literal.lastIndex = at;
    const [written] = literal.exec(text);
    at += written.length;
    return new Literal(written);
  }

  return value();
}

/** JSON for people: on one line where that is short. */
function pretty(value, indent = "") {
  if (value instanceof Literal) return value.text;
  if (typeof value === "string") return JSON.stringify(value);
  const inner = `${indent}  `;
  const [opening, closing] = value instanceof Map ? "{}" : "[]";
  const parts =
    value instanceof Map
      ? [...value].map(([key, member]) => `${JSON.stringify(key)}: ${pretty(member, inner)}`)
      : value.map((member) => pretty(member, inner));
  const line = parts.join(", ");
  if (line.length <= 56 && !line.includes("\n")) return opening + line + closing;
  return `${opening}\n${inner}${parts.join(`,\n${inner}`)}\n${indent}${closing}`;
}
