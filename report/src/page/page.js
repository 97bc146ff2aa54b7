// The table, the view of a kernel, and the links between them. Every figure, sentence and curve comes finished from
// data.rs, and only ever enters the document as a text node. The address holds the whole state of the page.

const ROWS_AT_ONCE = 50;
const EXAMPLES_PER_CONCERN = 5;

/** @typedef {number} Kernel A row of the data. The worst kernel comes first. */

/** @type {(id: string) => any} */
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
/** @type {(texts: {pieces: string[], lists: number[][]}) => string[]} */
const joined = ({ pieces, lists }) => lists.map((list) => list.map((piece) => pieces[piece]).join(""));
const [names, shortNames, texts] = [data.names, data.shortNames, data.texts].map(joined);
data.kernels.name.values = names;
/** @type {Kernel[]} */
const allKernels = data.kernels.profile.map((_, kernel) => kernel);
/** @type {HTMLElement[]} */
const headers = [...byId("kernels").querySelectorAll("th")];

/** @type {(column: string) => any[]} */
const valuesOf = (column) => (data.kernels[column] ?? data.profiles[column]).values;

/** @type {(column: string) => (kernel: Kernel) => number} */
function indexer(column) {
  if (column in data.kernels) {
    const { rows } = data.kernels[column];
    return (kernel) => rows[kernel] ?? 0;
  }
  const { rows } = data.profiles[column];
  return (kernel) => rows[data.kernels.profile[kernel]] ?? 0;
}

/** @type {(column: string, kernel: Kernel) => any} */
const get = (column, kernel) => valuesOf(column)[indexer(column)(kernel)];
/** @type {(kernel: Kernel) => string} */
const shortName = (kernel) => shortNames[indexer("name")(kernel)];

/**
 * A test of kernels that looks at each distinct value only once.
 * @type {(column: string, test: (value: any, index: number) => boolean) => (kernel: Kernel) => boolean}
 */
function where(column, test) {
  const [passes, index] = [valuesOf(column).map(test), indexer(column)];
  return (kernel) => passes[index(kernel)];
}

/** @type {(tag: string, properties: object, ...children: (Node | string)[]) => HTMLElement} */
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** @type {(column: string, kernel: Kernel) => string} */
function figure(column, kernel) {
  if (get("words", kernel)[column] === null) return "–";
  const atLeast = column === "scratch" && get("dynamicStack", kernel) ? "≥ " : "";
  return atLeast + (get(column, kernel) ?? (column === "build" ? "" : "?"));
}

// Links. They name a kernel, not its row, so that they outlive a rebuild of the page.

const state = () => new URLSearchParams(location.hash.slice(1));

/** @type {Map<string, Kernel[]>} */
const byShortName = new Map(shortNames.map((name) => [name, []]));
allKernels.forEach((kernel) => byShortName.get(shortName(kernel)).push(kernel));

/** @type {(name: string, arch: string | null, build: string | null) => Kernel[]} */
function kernelsNamed(name, arch, build) {
  const isWanted = (kernel) => (!arch || get("arch", kernel) === arch) && (!build || get("build", kernel) === build);
  return (byShortName.get(name) ?? []).filter(isWanted);
}

/** @type {(kernel: Kernel, text?: string) => HTMLElement} */
function link(kernel, text = shortName(kernel)) {
  const [name, arch, build] = [shortName(kernel), get("arch", kernel), get("build", kernel)];
  const copy = kernelsNamed(name, arch, build).indexOf(kernel);
  const target = new URLSearchParams({ kernel: name, arch, ...(build && { build }), ...(copy && { copy }) });
  return element("a", { href: `#${target}`, title: name }, text);
}

// The table.

const byText = new Intl.Collator("en", { numeric: true }).compare;
// An upper bound begins with "<=".
const parseFigure = (value) => parseFloat(String(value).replace("<=", ""));
const lowerCaseNames = names.map((name) => name.toLowerCase());
/** @type {Map<string, Kernel[]>} */
const orders = new Map([["", allKernels]]);
/** @type {Kernel[]} */
let matches = [];

/** `sort` is a column, with `-` before it for the largest first. @type {(sort: string) => Kernel[]} */
function sorted(sort) {
  const column = sort.replace(/^-/, "");
  const header = headers.find((header) => header.dataset.column === column);
  if (header && !orders.has(sort)) {
    const values = column === "name" ? shortNames : valuesOf(column);
    const compare = header.matches(".number") ? (a, b) => parseFigure(a) - parseFigure(b) : byText;
    const sign = sort === column ? 1 : -1;
    const unknownLast = (a, b) => (a === null || b === null ? (a === null) - (b === null) : sign * compare(a, b));
    const [groups, index] = [values.map(() => []), indexer(column)];
    allKernels.forEach((kernel) => groups[index(kernel)].push(kernel));
    const ranking = [...values.keys()].sort((a, b) => unknownLast(values[a], values[b]));
    orders.set(sort, ranking.flatMap((value) => groups[value]));
  }
  return orders.get(sort) ?? allKernels;
}

/** @type {(word: string) => (kernel: Kernel) => boolean} */
function mentions(word) {
  const inName = where("name", (_, name) => lowerCaseNames[name].includes(word));
  const elsewhere = ["arch", "file", "build"].map((column) => where(column, (text) => text?.toLowerCase().includes(word)));
  return (kernel) => inName(kernel) || elsewhere.some((test) => test(kernel));
}

/** @type {(kernel: Kernel, columns: HTMLElement[]) => HTMLElement} */
function row(kernel, columns) {
  const cells = columns.map(({ className, dataset: { column } }, position) => {
    const text = column === "name" ? shortName(kernel) : figure(column, kernel);
    const cell = element("td", { className: `${className} ${column}` }, position ? text : link(kernel, text));
    cell.classList.toggle("bad", column === "spills" && get(column, kernel) > 0);
    if (column === "percent") cell.style.setProperty("--filled", `${parseFigure(text) || 0}%`);
    return cell;
  });
  return element("tr", {}, ...cells);
}

function showMoreRows() {
  const body = byId("kernels").querySelector("tbody");
  const shown = body.rows.length;
  body.append(...matches.slice(shown, shown + ROWS_AT_ONCE).map((kernel) => row(kernel, headers)));
  byId("more").hidden = body.rows.length === matches.length;
}

/** @param {URLSearchParams} wanted */
function showTable(wanted) {
  const [query, arch, only, sort] = ["q", "arch", "only", "sort"].map((key) => wanted.get(key) ?? "");
  Object.entries({ q: query, arch, only }).forEach(([id, value]) => (byId(id).value = value));
  const tests = (query.toLowerCase().match(/\S+/g) ?? []).map(mentions);
  if (arch) tests.push(where("arch", (value) => value === arch));
  if (only) tests.push(where("concerns", (concerns) => concerns.includes(only)));
  matches = sorted(sort).filter((kernel) => tests.every((test) => test(kernel)));
  for (const header of headers) {
    header.ariaSort = { [header.dataset.column]: "ascending", [`-${header.dataset.column}`]: "descending" }[sort] ?? null;
  }
  const [some, all] = [matches, allKernels].map(({ length }) => length.toLocaleString("en"));
  byId("matches").value = `${some} of ${all}${sort ? "" : ", worst first"}`;
  byId("kernels").querySelector("tbody").replaceChildren();
  showMoreRows();
}

/** @type {(key: string, value: string) => void} */
function refine(key, value) {
  const wanted = state();
  value ? wanted.set(key, value) : wanted.delete(key);
  history.replaceState(null, "", `#${wanted}`);
  showTable(wanted);
}

// The view of one kernel.

/** @type {(kernel: Kernel) => HTMLElement[]} */
function facts(kernel) {
  const words = get("words", kernel);
  const ifKnown = (label, column) => [get(column, kernel) === null ? null : label, column];
  const labels = [
    [words.vgprs, "vgprs"],
    ifKnown("Allocated", "allocatedVgprs"),
    [get("agprs", kernel) ? words.agprs : null, "agprs"],
    [words.sgprs, "sgprs"],
    [words.sgprs && "VGPR spills", "vgprSpills"],
    [words.sgprs && "SGPR spills", "sgprSpills"],
    [!words.sgprs && "Spill stores, bytes", "spillStoreBytes"],
    [!words.sgprs && "Spill loads, bytes", "spillLoadBytes"],
    ifKnown("Spills in callees", "calleeSpills"),
    [`${words.scratch}, bytes`, "scratch"],
    [`${words.lds}, bytes`, "lds"],
    ifKnown("Dynamic, bytes", "dynamicLds"),
    [words.waves, "waves"],
    ["Occupancy", "percent"],
    ifKnown("Launch bound", "maxBlock"),
    ["Wave size", "waveSize"],
    ifKnown("Mode", "mode"),
    ["Code, bytes", "codeBytes"],
  ];
  const fact = ([label, column]) => {
    const className = column.endsWith("Spills") && get(column, kernel) > 0 ? "bad" : "";
    return element("div", {}, element("dt", {}, label), element("dd", { className }, figure(column, kernel)));
  };
  return labels.filter(([label]) => label).map(fact);
}

/** @type {(panel: {frame: number, line: number, dot: number[], caption: string}) => HTMLElement} */
function curve({ frame, line, dot: [cx, cy], caption }) {
  const svg = byId(`frame-${frame}`).content.querySelector("svg").cloneNode(true);
  const shapes = { polyline: { class: "curve", points: texts[line] }, circle: { class: "dot", cx, cy, r: 6 } };
  for (const [tag, attributes] of Object.entries(shapes)) {
    const shape = svg.appendChild(document.createElementNS(svg.namespaceURI, tag));
    Object.entries(attributes).forEach(([name, value]) => shape.setAttribute(name, value));
  }
  return element("figure", {}, element("figcaption", {}, caption), svg);
}

/** @param {Kernel} kernel */
function showBuilds(kernel) {
  const columns = headers.filter((header) => header.dataset.column !== "name");
  const builds = sorted("arch").filter(where("name", (_, name) => name === indexer("name")(kernel)));
  const titles = columns.map(({ className, textContent }) => element("th", { className }, textContent));
  const rows = builds.map((build) => {
    return Object.assign(row(build, columns), { ariaCurrent: build === kernel });
  });
  byId("builds").querySelector("thead").replaceChildren(element("tr", {}, ...titles));
  byId("builds").querySelector("tbody").replaceChildren(...rows);
  byId("builds").hidden = builds.length === 1;
}

/** @param {URLSearchParams} wanted */
function showKernel(wanted) {
  const kernel = kernelsNamed(wanted.get("kernel"), wanted.get("arch"), wanted.get("build"))[wanted.get("copy") ?? 0];
  byId("kernel").querySelector("h2").textContent = wanted.get("kernel");
  byId("found").hidden = typeof kernel !== "number";
  if (byId("found").hidden) {
    byId("origin").textContent = "This report has no such kernel. Search for it under Kernels.";
    return;
  }
  const origin = ["arch", "file", "compiler"].map((column) => get(column, kernel));
  const panels = ["vgprsPanel", "ldsPanel", "blockPanel"].map((column) => get(column, kernel)).filter(Boolean);
  byId("origin").textContent = origin.filter(Boolean).join(" · ");
  byId("name").textContent = get("name", kernel);
  byId("verdict").replaceChildren(...get("verdict", kernel).map((line) => element("p", {}, texts[line])));
  byId("verdict").classList.toggle("bad", get("concerns", kernel).includes("cannot-launch"));
  byId("facts").replaceChildren(...facts(kernel));
  byId("curves").replaceChildren(...panels.map(curve));
  byId("occupancy").hidden = panels.length === 0;
  byId("story").replaceChildren(byId(`story-${kernel}`)?.content.cloneNode(true) ?? "");
  byId("untold").hidden = byId("story").childElementCount > 0 || !get("words", kernel).sgprs;
  showBuilds(kernel);
}

// The overview, and moving between views.

/** Lists the worst kernels with a concern, one of each template. @param {HTMLElement} card */
function fillConcern(card) {
  const seen = new Set();
  const template = (kernel) => shortName(kernel).split("<")[0];
  const isNew = (kernel) => seen.size < EXAMPLES_PER_CONCERN && seen.size < seen.add(template(kernel)).size;
  const kernels = allKernels.filter(where("concerns", (concerns) => concerns.includes(card.dataset.concern)));
  const item = (kernel) => {
    const remark = `${get("arch", kernel)}: ${figure("vgprs", kernel)} ${get("words", kernel).vgprs}, ${get("remark", kernel)}`;
    return element("li", {}, link(kernel), element("span", { className: "faint" }, remark.replace(/, $/, "")));
  };
  card.querySelector("ul").append(...kernels.filter(isNew).map(item));
}

/** @returns {HTMLElement} The view that is now shown. */
function route() {
  const wanted = state();
  const views = [...document.querySelectorAll("main > section")];
  const asked = wanted.has("kernel") ? "kernel" : wanted.get("view");
  const view = views.find(({ id }) => id === asked) ?? byId(document.querySelector("main").dataset.home);
  views.forEach((other) => (other.hidden = other !== view));
  for (const tab of document.querySelectorAll("nav a")) tab.ariaCurrent = tab.hash === `#view=${view.id}` ? "page" : null;
  if (view.id === "kernels") showTable(wanted);
  if (view.id === "kernel") showKernel(wanted);
  return view;
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const step = { ArrowDown: "nextElementSibling", ArrowUp: "previousElementSibling" }[event.key];
  const inSearch = event.target === byId("q");
  const firstLink = byId("kernels").querySelector("tbody a");
  if (event.key === "/" && !inSearch && allKernels.length > 0) {
    if (byId("kernels").hidden) history.pushState(null, "", "#view=kernels");
    route();
    byId("q").focus();
  } else if (inSearch && event.key === "Enter") {
    firstLink?.click();
  } else if (inSearch && event.key === "ArrowDown") {
    firstLink?.focus();
  } else if (step && event.target.closest(".kernels tbody tr")) {
    event.target.closest("tr")[step]?.querySelector("a").focus();
  } else {
    return;
  }
  event.preventDefault();
}

byId("arch").append(...valuesOf("arch").toSorted(byText).map((arch) => new Option(arch, arch)));
["q", "arch", "only"].forEach((id) => byId(id).addEventListener("input", () => refine(id, byId(id).value)));
byId("more").addEventListener("click", showMoreRows);
for (const header of headers) {
  const { column } = header.dataset;
  const cycle = header.matches(".number") ? [`-${column}`, column] : [column, `-${column}`];
  header.addEventListener("click", () => refine("sort", cycle[cycle.indexOf(state().get("sort")) + 1] ?? ""));
}
document.querySelectorAll("[data-concern]").forEach(fillConcern);
addEventListener("keydown", onKey);
addEventListener("hashchange", () => {
  route().querySelector("h2").focus({ preventScroll: true });
  scrollTo(0, 0);
});
route();
