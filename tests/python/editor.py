"""An editor for the tests of `gk lsp`, on the client of pygls."""

import asyncio
import re
from pathlib import Path

from conftest import PROGRAM
from lsprotocol import types
from pygls.lsp.client import LanguageClient


def position_of(text, offset):
    lines = re.split(r"\r\n|\n", text[:offset])
    return types.Position(len(lines) - 1, len(lines[-1].encode("utf-16-le")) // 2)


def offset_of(text, position):
    lines = re.findall(r"[^\n]*\n|[^\n]*$", text)
    before = lines[position.line].encode("utf-16-le")[: 2 * position.character]
    return len("".join(lines[: position.line])) + len(before.decode("utf-16-le"))


def covered(text, span):
    return text[offset_of(text, span.start) : offset_of(text, span.end)]


def edited(text, edits):
    for edit in sorted(edits, key=lambda edit: edit.range.start, reverse=True):
        start, end = offset_of(text, edit.range.start), offset_of(text, edit.range.end)
        text = text[:start] + edit.new_text + text[end:]
    return text


class Editor:
    def __init__(self):
        self.loop = asyncio.new_event_loop()
        self.client = LanguageClient("tests", "1")
        self.published, self.logged = asyncio.Queue(), []

        @self.client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
        def on_diagnostics(params):
            self.published.put_nowait(params)

        @self.client.feature(types.WINDOW_LOG_MESSAGE)
        def on_log(params):
            self.logged.append(params.message)

        self.run(self.client.start_io, PROGRAM, "lsp")
        start = types.InitializeParams(types.ClientCapabilities(), root_uri=Path.cwd().as_uri())
        self.capabilities = self.run(self.client.initialize_async, start).capabilities
        self.run(self.client.initialized, types.InitializedParams())

    def run(self, action, *arguments):
        async def work():
            result = action(*arguments)
            return result if result is None else await asyncio.wait_for(result, 120)

        return self.loop.run_until_complete(work())

    def open(self, text, name="script.gk"):
        return Buffer(self, name if ":" in name else Path(name).absolute().as_uri(), text)

    def quit(self):
        self.run(self.client.shutdown_async, None)
        self.run(self.client.exit, None)
        self.run(self.client.stop)
        self.loop.close()
        assert self.logged == []


class Buffer:
    """A place in it is given as a piece of its text, with `|` for the cursor."""

    def __init__(self, editor, uri, text):
        self.editor, self.uri, self.text, self.version = editor, uri, text, 1
        self.identifier = types.TextDocumentIdentifier(uri)
        item = types.TextDocumentItem(uri, "gk", 1, text)
        self.send("did_open", types.DidOpenTextDocumentParams(item))

    def send(self, method, params):
        return self.editor.run(getattr(self.editor.client, f"text_document_{method}"), params)

    def at(self, place):
        return position_of(self.text, self.text.index(place.replace("|", "")) + place.index("|"))

    def replace(self, old, new):
        span = types.Range(self.at("|" + old), self.at(old + "|"))
        self.text, self.version = self.text.replace(old, new, 1), self.version + 1
        identifier = types.VersionedTextDocumentIdentifier(self.version, self.uri)
        change = types.TextDocumentContentChangePartial(span, new)
        self.send("did_change", types.DidChangeTextDocumentParams(identifier, [change]))

    def close(self):
        self.version = None
        self.send("did_close", types.DidCloseTextDocumentParams(self.identifier))

    def diagnostics(self):
        """Waits for the next that are of its present text."""
        while True:
            params = self.editor.run(self.editor.published.get)
            if (params.uri, params.version) == (self.uri, self.version):
                return list(params.diagnostics)

    def marked(self):
        return [covered(self.text, error.range) for error in self.diagnostics()]

    def ask(self, method, kind, place, **more):
        params = kind(text_document=self.identifier, position=self.at(place), **more)
        return self.send(f"{method}_async", params)

    def hover(self, place):
        found = self.ask("hover", types.HoverParams, place)
        return found and found.contents.value

    def completions(self, place):
        return {item.label: item for item in self.ask("completion", types.CompletionParams, place)}

    def signature(self, place):
        return self.ask("signature_help", types.SignatureHelpParams, place)

    def definition(self, place):
        return self.ask("definition", types.DefinitionParams, place)

    def references(self, place, with_own=True):
        context = types.ReferenceContext(with_own)
        return self.ask("references", types.ReferenceParams, place, context=context)

    def rename(self, place, name):
        return self.ask("rename", types.RenameParams, place, new_name=name).changes

    def formatting(self):
        options = types.FormattingOptions(8, False)
        params = types.DocumentFormattingParams(self.identifier, options)
        return self.send("formatting_async", params)

    def hints(self, first=0, last=10_000):
        """By their lines, counted from 0."""
        span = types.Range(types.Position(first, 0), types.Position(last + 1, 0))
        hints = self.send("inlay_hint_async", types.InlayHintParams(self.identifier, span))
        return {hint.position.line: hint for hint in hints}
