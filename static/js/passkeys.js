// Runs the WebAuthn ceremony for a form with `data-passkey`, then submits the form.

const form = document.querySelector("form[data-passkey]");
const note = form.querySelector("[data-passkey-note]");

function say(...parts) {
  note.replaceChildren(...parts);
  note.hidden = false;
}

async function options() {
  const given = document.getElementById("passkey-options");
  if (given) return JSON.parse(given.textContent);
  const answer = await fetch(form.action);
  if (!answer.ok) throw new Error("The server gave no challenge.");
  return answer.json();
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  try {
    const { creation_options: creation, request_options: request } = await options();
    const credential = await (creation ? webauthnJSON.create(creation) : webauthnJSON.get(request));
    form.elements.credential.value = JSON.stringify(credential);
    form.submit();
  } catch (error) {
    const isKnown = error.name === "InvalidStateError";
    say(isKnown ? "This device already holds a passkey for your login." : "No passkey was used. Try again, or choose another way.");
  }
});

// A passkey belongs to a host name, so browsers refuse them at an IP address.
if (!window.PublicKeyCredential || /^[\d.]+$|^\[/.test(location.hostname)) {
  form.querySelector("button").disabled = true;
  if (["127.0.0.1", "[::1]"].includes(location.hostname)) {
    const there = Object.assign(new URL(location), { hostname: "localhost" });
    const link = Object.assign(document.createElement("a"), { href: there, textContent: there.host });
    say("Browsers allow no passkeys at an IP address. They work at ", link, ".");
  } else {
    say("Passkeys need an https:// address with a host name, and a browser that supports them.");
  }
}
