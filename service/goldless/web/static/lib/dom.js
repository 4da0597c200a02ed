// DOM construction. Strings are appended as text nodes, so user input is never parsed as HTML.

export const getElement = (id) => document.getElementById(id);

const flattenChildren = (children) => children.flat(Infinity).filter((child) => child || child === 0);

export const appendChildren = (element, ...children) => element.append(...flattenChildren(children));

function populateElement(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  appendChildren(element, children);
  return element;
}

export const createElement = (tag, attributes = {}, ...children) =>
  populateElement(document.createElement(tag), attributes, children);

export const createSvgElement = (tag, attributes = {}, ...children) =>
  populateElement(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const setChildren = (element, ...children) => element.replaceChildren(...flattenChildren(children));

export const createButton = (label, onclick, attributes = {}) =>
  createElement("button", { type: "button", onclick, ...attributes }, label);

export const createHint = (...children) => createElement("p", { class: "hint" }, children);

export const createRow = (...children) => createElement("div", { class: "row" }, children);

export const createCard = (title, ...children) =>
  createElement("section", { class: "card" }, createElement("h2", {}, title), children);

export const createNotice = (severity, ...children) => createElement("div", { class: `notice ${severity}` }, children);

/** The first cell of each row is its row header. */
export function createTable(caption, headings, rows, className = "") {
  const renderRow = ([headerCell, ...dataCells]) =>
    createElement(
      "tr",
      {},
      createElement("th", { scope: "row" }, headerCell),
      dataCells.map((cell) => createElement("td", {}, cell)),
    );
  const head = createElement(
    "thead",
    {},
    createElement(
      "tr",
      {},
      headings.map((heading) => (heading ? createElement("th", { scope: "col" }, heading) : createElement("td"))),
    ),
  );
  return createElement(
    "div",
    { class: "scroll-container" },
    createElement(
      "table",
      { class: className, "aria-label": caption },
      head,
      createElement("tbody", {}, rows.map(renderRow)),
    ),
  );
}

export const listIndices = (length) => Array.from({ length }, (_, index) => index);
