"use strict";

const element = id => document.getElementById(id);
const task = JSON.parse(element("task").textContent);
const attributes = new Map(task.attributes.map(attribute => [attribute.name, attribute]));
const DIGITS = "1234567890";

// The browser's storage has an entry for each answer, so that two tabs do not overwrite each other's work.
// An entry has the `answer` now, the answers that were `saved`, oldest first, and the table's version at the last save.

const prefix = `unskew ${task.store} `;
const entries = new Map();

function loadEntries() {
  try {
    for (const key of Object.keys(localStorage).filter(key => key.startsWith(prefix))) {
      entries.set(key.slice(prefix.length), JSON.parse(localStorage.getItem(key)));
    }
  } catch {
    element("warning").hidden = false;
  }
}

function keep(key, entry) {
  if (entry) entries.set(key, entry);
  else entries.delete(key);
  try {
    if (entry) localStorage.setItem(prefix + key, JSON.stringify(entry));
    else localStorage.removeItem(prefix + key);
  } catch {
    element("warning").hidden = false;
  }
}

// A question is one attribute of one image, and has one cell of the table.

const questions = task.images.flatMap(image => image.attributes.map(name => ({
  key: JSON.stringify(["answer", task.rows[image.row][0], name, image.identity]),
  row: image.row,
  attribute: attributes.get(name),
  image,
})));

const answerTo = question => entries.get(question.key)?.answer ?? "";
const setAnswer = (question, answer) => keep(question.key, {...entries.get(question.key), answer});
const asCell = answer => new RegExp(task.formula).test(answer) ? `'${answer}` : answer;

function isUnsaved(question) {
  const entry = entries.get(question.key);
  if (entry?.savedIn === task.version) return entry.answer !== entry.saved.at(-1);
  return answerTo(question) !== "";
}

// Forgets the answers that have reached the table. Gives the cells that were saved, and then corrected on the page.
function settleEarlierAnswers() {
  const asked = new Set(questions.map(question => question.key));
  const rowsById = new Map(task.rows.map((cells, row) => [cells[0], row]).reverse());
  const corrections = [];
  for (const [key, entry] of entries) {
    const [kind, id, name] = JSON.parse(key);
    if (kind !== "answer" || asked.has(key) || !rowsById.has(id) || !attributes.has(name)) continue;
    const question = {key, row: rowsById.get(id), attribute: attributes.get(name)};
    const cell = task.rows[question.row][question.attribute.column];
    if (!cell) continue;
    if (cell === asCell(entry.answer)) keep(key, null);
    else if ((entry.saved ?? []).map(asCell).includes(cell)) corrections.push(question);
  }
  return corrections;
}

// Groups

const folded = text => text.normalize("NFKC").toLowerCase();
const groupsKey = attribute => JSON.stringify(["groups", attribute.name]);
const addedGroups = attribute => entries.get(groupsKey(attribute)) ?? [];

function groupsOf(attribute) {
  const words = new Set(Object.values(task.words));
  const groups = new Map();
  for (const group of [...attribute.groups, ...addedGroups(attribute)]) {
    if (!words.has(folded(group)) && !groups.has(folded(group))) groups.set(folded(group), group);
  }
  return [...groups.values()];
}

// A group that was added by a slip can be taken away, until an image has it.
function removeButton(attribute, group) {
  const button = node("button", "\u00d7");
  button.setAttribute("aria-label", `Remove ${group}`);
  button.addEventListener("click", () => {
    keep(groupsKey(attribute), addedGroups(attribute).filter(added => folded(added) !== folded(group)));
    render();
  });
  return button;
}

function addGroup(event) {
  event.preventDefault();
  const attribute = questions[position].attribute;
  const name = element("new-group").value.replace(/\s+/g, " ").trim();
  if (name) keep(groupsKey(attribute), [...addedGroups(attribute), name]);
  showAdding(false);
  render();
}

function showAdding(isShown) {
  element("adding").hidden = !isShown;
  element("new-group").value = "";
  if (isShown) element("new-group").focus();
  else element("new-group").blur();
}

// Answering. `position` is that of the question on show, or one past the last.

function give(answer) {
  const question = questions[position];
  for (const other of questions.filter(other => other.image === question.image)) {
    if (answer === task.words.nobody) setAnswer(other, answer);
    else if (answerTo(other) === task.words.nobody) setAnswer(other, "");
  }
  setAnswer(question, answer);
  moveTo(firstUnanswered(position));
}

// Looks from `start` on, and then among the questions that were skipped.
function firstUnanswered(start) {
  const open = [...questions.keys()].filter(place => !answerTo(questions[place]));
  return open.find(place => place >= start) ?? open[0] ?? questions.length;
}

function moveTo(place) {
  position = place;
  showAdding(false);
  render();
}

// Saving

function tableText() {
  const rows = task.rows.map(cells => [...cells]);
  for (const question of [...corrections, ...questions.filter(answerTo)]) {
    rows[question.row][question.attribute.column] = asCell(answerTo(question));
  }
  const quoted = cell => /[",\r\n]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell;
  const text = [task.header, ...rows].map(cells => cells.map(quoted).join(",") + "\n").join("");
  return /[^\x00-\x7f]/.test(text) ? `\ufeff${text}` : text;  // Excel reads UTF-8 only after this mark
}

function save() {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([tableText()], {type: "text/csv"}));
  link.download = task.tableName;
  link.click();
  for (const question of [...corrections, ...questions].filter(isUnsaved)) {
    const {answer, saved = []} = entries.get(question.key);
    keep(question.key, {answer, saved: [...saved, answer], savedIn: task.version});
  }
  render();
}

// Drawing. Users' text only ever becomes a node's text.

function node(tag, text) {
  const made = document.createElement(tag);
  made.textContent = text;
  return made;
}

function say(headline, detail) {
  element("frame").replaceChildren(node("strong", headline), node("p", detail));
}

// Each image gets a new element, since a reused one would show the last image until this one has loaded.
function drawImage(image) {
  if (image === imageOnShow) return;
  imageOnShow = image;
  const showId = () => say(image.id, "This image could not be loaded. Look it up by its id, or go forward.");
  if (!image.link) return showId();
  const shown = new Image();
  shown.alt = "The image to label";
  shown.onerror = () => shown.isConnected && showId();
  shown.src = image.link;
  element("frame").replaceChildren(shown);
  const next = task.images[task.images.indexOf(image) + 1];
  if (next?.link) new Image().src = next.link;
}

function groupButton(group, place, answer) {
  const button = node("button", group);
  if (place < DIGITS.length) {
    button.dataset.key = DIGITS[place];
    button.prepend(node("kbd", DIGITS[place]));
  }
  button.setAttribute("aria-pressed", folded(group) === folded(answer));
  button.addEventListener("click", () => give(group));
  return button;
}

function drawQuestion(question) {
  const answer = answerTo(question);
  const attribute = question.attribute;
  const given = questions.filter(other => other.attribute === attribute).map(answerTo);
  const inUse = new Set([...attribute.groups, ...given]);
  const buttons = [];
  for (const [place, group] of groupsOf(attribute).entries()) {
    buttons.push(groupButton(group, place, answer));
    if (!inUse.has(group)) buttons.push(removeButton(attribute, group));
  }
  const number = task.images.indexOf(question.image) + 1;
  drawImage(question.image);
  element("question").textContent = `Image ${number}: ${attribute.name}`;
  element("groups").replaceChildren(...buttons);
  if (!buttons.length) element("groups").append("There are no groups yet. Press A to add each one.");
  for (const [id, word] of Object.entries(task.words)) element(id).setAttribute("aria-pressed", word === answer);
}

function render() {
  const open = new Set(questions.filter(question => !answerTo(question)).map(question => question.image));
  const done = task.images.length - open.size;
  element("count").textContent = `${done} of ${task.images.length} images labelled`;
  element("progress").value = task.images.length ? done / task.images.length : 1;

  const unsaved = [...corrections, ...questions].filter(isUnsaved).length;
  element("saving").textContent = unsaved ? `${unsaved} unsaved answer${unsaved > 1 ? "s" : ""}` : "Nothing unsaved";
  element("saving").classList.toggle("unsaved", unsaved > 0);

  const isAtEnd = position === questions.length;
  element("asking").hidden = isAtEnd;
  element("back").disabled = position === 0;
  element("forward").disabled = isAtEnd;
  if (!isAtEnd) return drawQuestion(questions[position]);
  imageOnShow = null;
  const headline = open.size ? `Images still without an answer: ${open.size}` : "Every image is labelled.";
  if (unsaved) say(headline, "Press S to save the table.");
  else say(headline, done ? `Replace the old ${task.tableName} with the one that you saved.` : "");
}

// A key presses the button that shows it. A key that is held down answers only once.
function onKey(event) {
  const key = event.key.toLowerCase();
  if (event.target === element("new-group")) {
    if (key === "escape") showAdding(false);
    return;
  }
  if (event.altKey || ((event.ctrlKey || event.metaKey) && key !== "s")) return;
  const buttons = [...document.querySelectorAll("[data-key]")];
  const button = buttons.find(button => button.dataset.key.split(" ").includes(key));
  if (!button || button.closest("[hidden]")) return;
  event.preventDefault();
  if (!event.repeat || key.startsWith("arrow")) button.click();
}

loadEntries();
const corrections = settleEarlierAnswers();
let position = firstUnanswered(0);
let imageOnShow = null;
render();

for (const [id, word] of Object.entries(task.words)) element(id).addEventListener("click", () => give(word));
element("add").addEventListener("click", () => showAdding(true));
element("adding").addEventListener("submit", addGroup);
element("back").addEventListener("click", () => moveTo(position - 1));
element("forward").addEventListener("click", () => moveTo(position + 1));
element("save").addEventListener("click", save);
document.addEventListener("keydown", onKey);
window.addEventListener("storage", () => {
  loadEntries();
  render();
});
window.addEventListener("beforeunload", event => {
  if (!element("warning").hidden && questions.some(isUnsaved)) event.preventDefault();
});
