// Starts `gk lsp`, which does all the work.
const vscode = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;

async function start(files) {
  const command = vscode.workspace.getConfiguration("gk").get("path");
  const options = {
    documentSelector: ["file", "untitled"].map((scheme) => ({ scheme, language: "gk" })),
    synchronize: { fileEvents: files },
  };
  client = new LanguageClient("gk", "gk", { command, args: ["lsp"] }, options);
  try {
    await client.start();
  } catch {
    vscode.window.showErrorMessage(`Cannot start "${command} lsp". Set gk.path to the gk program.`);
  }
}

async function deactivate() {
  if (client?.isRunning()) await client.stop();
}

async function activate(context) {
  // An imported file may change on the disk.
  const files = vscode.workspace.createFileSystemWatcher("**/*.gk");
  const restarter = vscode.workspace.onDidChangeConfiguration(async (change) => {
    if (!change.affectsConfiguration("gk.path")) return;
    await deactivate();
    await start(files);
  });
  context.subscriptions.push(files, restarter);
  await start(files);
}

module.exports = { activate, deactivate };
