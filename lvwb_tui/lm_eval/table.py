"""Makes the old pytablewriter, which the extra pins, print lm-eval's table as a later one does."""

import pytablewriter


class _Writer(pytablewriter.MarkdownTableWriter):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.is_formatting_float = False  # it would round lm-eval's four decimals

    @property
    def headers(self) -> list[str]:
        return list(self.header_list)

    @headers.setter
    def headers(self, titles: list[str]) -> None:
        self.header_list = titles


def adapt_table_writer() -> None:
    if not hasattr(pytablewriter.MarkdownTableWriter, "headers"):
        pytablewriter.MarkdownTableWriter = _Writer
