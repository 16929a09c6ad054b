// Sends files with their paths, since a folder's name is often the label. NiceGUI's upload drops them.
async function filesUnder(entry) {
  if (entry.isFile) return [[entry.fullPath.slice(1), await new Promise((...f) => entry.file(...f))]];
  const reader = entry.createReader(), found = [];
  for (let some; (some = await new Promise((...f) => reader.readEntries(...f))).length; )
    for (const each of some) found.push(...(await filesUnder(each)));
  return found;
}

async function sendFiles(files) {
  try {
    for (const [index, [path, file]] of files.entries()) {
      emitEvent("sending", `Copying file ${index + 1} of ${files.length}`);
      if (file.size > MAX_FILE_BYTES) throw Error(`${path} is over ${MAX_FILE_BYTES / 1e6} MB. Use nidor import.`);
      const answer = await fetch(`/dropped?name=${encodeURIComponent(path)}`, { method: "PUT", body: file });
      if (!answer.ok) throw Error(await answer.text());
    }
    emitEvent("sent", "");
  } catch (error) {
    emitEvent("sent", error.message);
  }
}

function pickFiles(wholeFolder) {
  const input = Object.assign(document.createElement("input"), { type: "file", multiple: true, webkitdirectory: wholeFolder });
  input.onchange = () => sendFiles([...input.files].map((file) => [file.webkitRelativePath || file.name, file]));
  input.click();
}

addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", async (event) => {
  event.preventDefault();
  const entries = [...event.dataTransfer.items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
  if (entries.length) sendFiles((await Promise.all(entries.map(filesUnder))).flat());
});
