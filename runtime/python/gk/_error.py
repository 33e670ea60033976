class Error(Exception):
    """Any failure of gk's. Its text shows the marked source, where there is a place.

    `kind` is one of those in docs/errors.md, such as "shape". `message` is the bare message, and
    `hint` is the fix, or empty. The marked text runs from `line` and `column` to just before
    `end_line` and `end_column`. Without a place, all four are 0.
    """

    def __init__(
        self, message: str, kind: str = "argument", file: str = "", line: int = 0, column: int = 0
    ) -> None:
        super().__init__(message)
        self.kind, self.file, self.line, self.column = kind, file, line, column
        self.message, self.hint = message.removeprefix("error: "), ""
        self.end_line, self.end_column = line, column
