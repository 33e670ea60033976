class Error(Exception):
    """Any failure of gk's. Its text shows the marked source, where there is a place.

    `kind` is one of those in docs/errors.md, such as "shape". Without a place, `line` is 0.
    """

    def __init__(
        self, message: str, kind: str = "argument", file: str = "", line: int = 0, column: int = 0
    ) -> None:
        super().__init__(message)
        self.kind, self.file, self.line, self.column = kind, file, line, column
