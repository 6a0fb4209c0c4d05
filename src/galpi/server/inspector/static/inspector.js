// The pages work without this file, except for links that carry a token.

// The token is in the fragment, which a browser never sends to a server.
function signInFromLink() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (!token) return;
  const form = document.getElementById("sign-in");
  if (!form) {
    document.body.hidden = true; // it may be another user's page
    location.replace(document.body.dataset.signIn + location.hash);
    return;
  }
  history.replaceState(null, "", location.pathname + location.search);
  form.elements.credential.value = token;
  form.submit();
}

// Searches and trials are posted and never cached, so Back would show an error. Send them again instead.
function repeatOnReturn() {
  const form = document.querySelector(".repeatable");
  if (!form) return;
  if (document.body.classList.contains("posted")) {
    history.replaceState([...new FormData(form)].filter(([name]) => name !== "seal"), "", location.href);
  } else if (history.state) {
    for (const [name, value] of history.state) form.elements[name].value = value;
    form.action = location.href;
    form.submit();
  }
}

function showLocalTimes() {
  const format = new Intl.DateTimeFormat(document.documentElement.lang, { dateStyle: "medium", timeStyle: "short" });
  for (const time of document.querySelectorAll("time")) {
    time.title = time.textContent;
    time.textContent = format.format(new Date(time.dateTime));
  }
}

function scrollThread() {
  const turns = document.querySelector(".turns");
  if (!turns || new URLSearchParams(location.search).has("after")) return;
  const target = turns.querySelector(".sought") ?? turns.querySelector(".selected");
  turns.scrollTop = target ? target.offsetTop - turns.clientHeight / 3 : turns.scrollHeight;
}

// The browser would stop at the start of the message, which may be screens away from the words.
function showMatch() {
  if (location.hash !== "#sought") return;
  document.querySelector(".sought mark")?.scrollIntoView({ block: "center" });
}

function rememberScroll() {
  sessionStorage.setItem("scroll", JSON.stringify({ path: location.pathname, top: scrollY }));
}

// After a form, the page stands where it stood. Its notice is shown once, and not again by a reload or by Back.
function showNotice() {
  const left = JSON.parse(sessionStorage.getItem("scroll"));
  sessionStorage.removeItem("scroll");
  const notice = document.getElementById("notice");
  if (!notice) return;
  const address = new URL(location.href);
  address.searchParams.delete("done");
  address.hash = "";
  history.replaceState(null, "", address);
  if (left?.path === location.pathname) scrollTo(0, left.top);
  notice.focus({ preventScroll: true });
  notice.scrollIntoView({ block: "nearest" });
}

// A browser words its own complaints in its own language, and takes blanks for text.
function checkField(field) {
  const { empty, tooLong, invalid } = document.body.dataset;
  const text = field.value.trim();
  field.setCustomValidity("");
  if (field.required && !text) field.setCustomValidity(empty);
  else if ([...text].length > field.dataset.longest) field.setCustomValidity(tooLong);
  else if (!field.validity.valid) field.setCustomValidity(invalid);
}

function checkFields() {
  for (const field of document.querySelectorAll("input[required], textarea[required]")) {
    checkField(field);
    field.addEventListener("input", () => checkField(field));
  }
}

// Tab goes round within an open dialog, and not on to what lies behind it.
function keepFocusInDialog(event) {
  const dialog = document.querySelector(".dialog:popover-open");
  if (event.key !== "Tab" || !dialog) return;
  const controls = [...dialog.querySelectorAll("textarea, button")];
  const next = controls.indexOf(document.activeElement) + (event.shiftKey ? -1 : 1);
  controls.at(next % controls.length).focus();
  event.preventDefault();
}

signInFromLink();
repeatOnReturn();
showLocalTimes();
scrollThread();
checkFields();
addEventListener("hashchange", signInFromLink);
addEventListener("submit", rememberScroll);
addEventListener("keydown", keepFocusInDialog);
// Only now has the browser done its own scrolling to the fragment.
addEventListener("load", showMatch);
addEventListener("load", showNotice);
