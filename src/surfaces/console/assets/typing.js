// Words typed outside a field must decide nothing, though some of their letters lead to a button
// and a space presses it. So the keys are off from a word's first other letter until a pause.

const PAUSE_MS = 1000;

let typedAt = -Infinity;
let followsShortcut = false;

const isCharacter = ({ key, target, ctrlKey, metaKey, altKey }) =>
  key?.length === 1 &&
  !(ctrlKey || metaKey || altKey) &&
  !target.matches("input:not([type=checkbox]), textarea, select");

function noteTyping({ target, timeStamp }) {
  typedAt = timeStamp;
  if (target.matches("button")) target.blur();
}

function beforeShortcuts(event) {
  const endsWord = followsShortcut && event.key === " " && event.target.matches("button");
  followsShortcut = false;
  if (!isCharacter(event) || !(endsWord || event.timeStamp - typedAt < PAUSE_MS)) return;
  event.preventDefault();
  event.stopPropagation();
  noteTyping(event);
}

function afterShortcuts(event) {
  if (!isCharacter(event) || event.key === " ") return;
  followsShortcut = event.defaultPrevented;
  if (!followsShortcut) noteTyping(event);
}

addEventListener("keydown", beforeShortcuts, { capture: true });
addEventListener("keydown", afterShortcuts);
