// What a person does to an explorer's controls, buttons and drop zone.

/**
 * @param {HTMLElement} root
 * @param {object} handlers
 * @param {(input: HTMLInputElement) => void} handlers.set
 * @param {(file: File | undefined) => void} handlers.upload
 * @param {(action: string, button: HTMLButtonElement) => void} handlers.act
 * @param {() => void} handlers.toggled
 */
export function listenToInputs(root, { set, upload, act, toggled }) {
  /** @type {(type: string, handle: (input: HTMLInputElement) => void) => void} */
  const on = (type, handle) =>
    root.addEventListener(type, ({ target }) => handle(/** @type {any} */ (target)), true);
  on("input", (input) => {
    if (input.type === "text") input.dataset.typing = "yes";
    else set(input);
  });
  on("change", (input) => {
    if (input.type === "file") {
      upload(input.files?.[0]);
      input.value = "";
    } else if (input.type === "text") {
      delete input.dataset.typing;
      set(input);
    }
  });
  on("blur", (input) => delete input.dataset.typing);
  on("click", (target) => {
    const button = target.closest("button");
    if (button?.dataset.action) act(button.dataset.action, button);
    else if (button) set(/** @type {any} */ (button));
  });
  on("toggle", toggled);
  for (const type of /** @type {const} */ (["dragover", "dragleave", "drop"])) {
    root.addEventListener(type, (event) => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      root.toggleAttribute("data-dropping", type === "dragover");
      if (type === "drop") upload(event.dataTransfer.files[0]);
    });
  }
}
