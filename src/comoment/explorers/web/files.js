// Files go both ways as text, inside ordinary messages.
/** @import { Answer, Outgoing } from "./types.js" */

const PIECE_BYTES = 600_000;

/**
 * @param {File} file
 * @param {(message: Outgoing) => Promise<Answer | undefined>} ask
 * @param {(done: number) => boolean} goOn Is told of progress, and can call a halt.
 */
export async function sendFile(file, ask, goOn) {
  const { name, size } = file;
  let offset = 0;
  do {
    const data = await asBase64(file.slice(offset, offset + PIECE_BYTES));
    const answer = await ask({ type: "upload", name, size, offset, data });
    if (!answer || answer.failed) return;
    offset += PIECE_BYTES;
  } while (offset < size && goOn(offset / size));
}

/**
 * @param {Blob} blob
 * @returns {Promise<string>}
 */
function asBase64(blob) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).split(",")[1] ?? "");
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(blob);
  });
}

/** @param {string[]} download Its name, and its content in base 64. */
export function saveFile([name, content]) {
  const bytes = Uint8Array.from(atob(content), (letter) => letter.charCodeAt(0));
  const link = document.createElement("a");
  Object.assign(link, { href: URL.createObjectURL(new Blob([bytes])), download: name }).click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
